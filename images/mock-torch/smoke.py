import ctypes
import sysconfig

# torch cannot be imported before the next layer; its libraries can be loaded.
ctypes.CDLL(f"{sysconfig.get_path('purelib')}/torch/lib/libtorch_python.so")
