"""Request schemas validate and document. Response schemas document, and tests enforce them."""
