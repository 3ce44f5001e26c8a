import psutil
import slime
from ray.job_submission import JobSubmissionClient

print(slime.__path__, psutil.__version__, JobSubmissionClient)
