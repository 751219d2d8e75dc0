# Does any dose beat 20%? Run with: murphy simulate examples/planning.yaml
test:
  question: {type: threshold, of: max, threshold: 0.2}
  arms: [low, middle, high]
  stopping: {max_observations: 600}
means: {low: 0.12, middle: 0.22, high: 0.36}
budget: 150
