"""The gRPC server. Its modules need the `grpc` extra, and load only when it is switched on."""
