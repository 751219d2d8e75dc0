"""How each kind of procedure runs as a live test. `registry` pairs them."""
