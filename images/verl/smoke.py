import numpy
import psutil
import pyarrow
import verl
from ray.job_submission import JobSubmissionClient

assert numpy.__version__.startswith("1."), "CANN's Python code needs numpy 1"
print("verl", verl.__version__, pyarrow.__version__, psutil.__version__, JobSubmissionClient)
