"""What an account holds: objects, grants, sessions and transactions."""
