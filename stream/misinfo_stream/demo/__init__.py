"""The whole product in one command: train, serve, publish and watch."""
