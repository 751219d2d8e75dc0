"""The HTTP interface: schemas, routes and the OpenAPI document."""
