# Kaggle-sized data within an hour on two cores. A language model small enough for that writes
# worse text than none and reranks worse than the retriever, so none runs.
split: {folds: 5, fold: 4}
explanations: {limit: 0}
rationales: {limit: 0}
judge_check: {rows: 0}
imported: {judge: false}
generations: {drop: [generation1, generation2, generation3]}
retrievers:
  dense:
    synthetic: {through: imported, sets: [imported]}
    frozen_layers: 1
    training: {epochs: 3, learning_rate: 2.0e-4}
  e5:
    like: retrievers.dense
    model: intfloat/e5-small-v2
    frozen_layers: 4
    scale: 36
    training: {epochs: 2, seed: 1}
retrieval: {mine: false}
rerankers: {drop: [listwise]}
quantized: {drop: [listwise4]}
steps: {drop: [lower, top]}
