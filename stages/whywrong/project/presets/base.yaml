# The entries that every preset starts from. A key that is not here takes its default.
generations:
  generation1: {after: imported}
  generation2: {after: generation1, strategy: shared, seed: 2}
  generation3: {after: generation2, strategy: harder, examples: 2, seed: 3}
retrievers:
  dense:
    candidates: random
    synthetic: {through: generation3, sets: [imported, generation1, generation2, generation3]}
lexical:
  tfidf: {}
rerankers:
  listwise:
    layers: 8
    max_lists: 96
    candidates: ensemble
    synthetic: {through: generation3, sets: [imported, generation1, generation2, generation3]}
quantized:
  listwise4: {model: listwise}
neighbours:
  nearest: {}
steps:
  examples: {after: ensemble, last: 50, models: [nearest]}
  lower: {after: examples, first: 8, last: 17, models: [listwise4]}
  top: {after: lower, models: [listwise4], tta: reverse}
