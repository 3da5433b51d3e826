# Every stage, on the sample, in minutes on two cores.
judging:
  threshold: 1  # The 135M judge leans to No whatever it is shown, and at 2 passes almost nothing.
