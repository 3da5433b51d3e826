# Kaggle-sized data within an hour on two cores. A model small enough for that writes worse text
# than none, so teacher files are imported as they are and nothing is generated.
split:
  folds: 5
explanations:
  limit: 0
rationales:
  limit: 0
imported:
  judge: false
generations:
  generation1:
    targets: 0
  generation2:
    targets: 0
  generation3:
    targets: 0
retrievers:
  dense:
    training:
      epochs: 4
rerankers:
  listwise:
    layers: 4
    query_tokens: 96
    max_lists: 160
