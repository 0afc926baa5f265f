"""The language server. It lints through `run/`, in a worker process, and reads only the plain result."""
