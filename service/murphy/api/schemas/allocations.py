"""Responses about allocations and voided units."""

from marshmallow import Schema

from murphy.api.schemas import output


class Bucket(Schema):
    id = output.String()
    probability = output.Float()
    below = output.Float("A unit gets the first arm whose `below` exceeds its hash.")
    payload = output.Raw(nullable=True)


class Allocation(Schema):
    version = output.Integer("Keep it with each new unit, and report against it.")
    status = output.Enum("running", "paused", "stopped")
    salt = output.String("A unit's hash is SHA-256 of `salt:unit`: its first 48 bits ÷ 2⁴⁸.")
    arms = output.NestedList(Bucket)
    enrolling = output.Boolean("False while the test is paused, full or stopped.")
    serve = output.String("Unless enrolling: the winner, else the control.", nullable=True)


class Voided(Schema):
    voided = output.Integer()
    duplicates = output.Integer("Voided before.")
    unknown = output.Integer("Not in this test.")
