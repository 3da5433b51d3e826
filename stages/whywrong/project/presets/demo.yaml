# Every stage, on the sample, in minutes on two cores. The matching reranker earns its weight. The
# 135M model is too small for its generations or its listwise steps to help.
judging:
  threshold: 1  # The 135M judge leans to No whatever it is shown, and at 2 passes almost nothing.
rerankers:
  matching:
    kind: matching
    candidates: random
    synthetic: {through: generation3, sets: [imported, generation1, generation2, generation3], ratio: 0}
steps:
  examples: {models: [matching]}
