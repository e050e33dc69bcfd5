"""What applications import to talk to a running peer. It loads no NumPy, gRPC or SQLAlchemy."""
