import psutil
from ray.job_submission import JobSubmissionClient

print(psutil.__version__, JobSubmissionClient)
