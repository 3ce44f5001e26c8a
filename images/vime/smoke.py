import psutil
import vime
from ray.job_submission import JobSubmissionClient

print(vime.__path__, psutil.__version__, JobSubmissionClient)
