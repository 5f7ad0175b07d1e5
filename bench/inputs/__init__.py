"""The benchmark's inputs. Each is seeded, and is written once, when a case first needs it."""
