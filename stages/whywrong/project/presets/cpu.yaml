# Kaggle-sized data within an hour on two cores. A language model small enough for that writes
# worse text than none and reranks worse than the retriever, so none runs.
split: {folds: 5, fold: 4, cross_validate_below: 100}
explanations: {limit: 0}
rationales: {limit: 0}
judge_check: {rows: 0}
imported: {judge: false}
generations: {drop: [generation1, generation2, generation3]}
retrievers:
  pretrained:
    like: retrievers.dense
    synthetic: {through: imported, sets: []}
    training: {epochs: 0}
  dense:
    answer_apart: true
    query: {contrast: true}
    related_questions: 2
    synthetic: {through: imported, sets: [imported], ratio: 0.5}
    pretrain_epochs: 2
    frozen_layers: 1
    training: {epochs: 2, learning_rate: 4.0e-4}
lexical:
  taught: {query: {contrast: true}, examples: 0.6}
retrieval: {depth: 200, mine: false}
ensemble: {untrained: {pretrained: 0.5, tfidf: 0.5}}
rerankers:
  drop: [listwise]
  matching: {kind: matching, candidates: random, synthetic: {through: imported, sets: [imported], ratio: 0}}
quantized: {drop: [listwise4]}
neighbours: {drop: [nearest]}
steps:
  drop: [lower, top]
  examples: {last: 200, models: [matching]}
