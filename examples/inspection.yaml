# Is this pump faulty? Try: murphy analyze examples/inspection.yaml --epsilon 0.55
experiments:
  - {id: noise, cost: 1, probability: 0.6}
  - {id: vibration, cost: 2, estimate: 0.7}
  - {id: seal, cost: 2, successes: 30, trials: 100}
  - {id: impeller, cost: 3, estimate: 0.5}
goal:
  or:
    - {and: [noise, vibration], cost: 1}  # starting the pump
    - {or: [seal, impeller], cost: 2}  # opening the casing
