test:
  question: {type: tolerated_dose, target: 0.3}
  arms:
    - {id: 10mg, dose: 10}
    - {id: 20mg, dose: 20}
    - {id: 40mg, dose: 40}
    - {id: 80mg, dose: 80}
    - {id: 160mg, dose: 160}
  safety: {target: 0.3, cohort_size: 3}
  stopping: {max_observations: 30}
means: {10mg: 0.05, 20mg: 0.15, 40mg: 0.3, 80mg: 0.45, 160mg: 0.6}
runs: 5000
