import os

# Other tests fork in this process, and gRPC's handlers would write to their children's stderr.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
