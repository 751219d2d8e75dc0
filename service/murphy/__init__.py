"""Live sequential tests over HTTP."""
