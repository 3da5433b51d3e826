# Kaggle-sized data within an hour on two cores. A language model small enough for that writes
# worse text than none and reranks worse than the retriever, so none runs.
split: {folds: 5}
explanations: {limit: 0}
rationales: {limit: 0}
judge_check: {rows: 0}
imported: {judge: false}
generations: {drop: [generation1, generation2, generation3]}
retrievers:
  dense:
    synthetic: {through: imported, sets: [imported]}
    training: {epochs: 4}
retrieval: {mine: false}
rerankers: {drop: [listwise]}
quantized: {drop: [listwise4]}
steps: {drop: [lower, top]}
