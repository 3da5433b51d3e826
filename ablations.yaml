# What `whywrong ablate` runs. Each `params` is an overlay on the experiment that it is
# `against`, and `baseline` is one on params.yaml. These cut the cpu preset to a fraction of its budget.

baseline:
  split: {fold: 0, cross_validate_below: 0}
  retrievers:
    drop: [pretrained, e5]
    dense:
      model: sentence-transformers/all-MiniLM-L6-v2
      layers: 3
      frozen_layers: 1
      answer_apart: true
      related_questions: 2
      query: {contrast: true}
      pretrain_epochs: 0
      training: {epochs: 1, learning_rate: 4.0e-4}
  lexical:
    drop: [tfidf]
    taught: {query: {contrast: true}, examples: 0.6}
  ensemble: {untrained: null}
  retrieval: {depth: 200}
  rerankers:
    drop: [listwise]
    matching:
      kind: matching
      candidates: random
      synthetic: {through: imported, sets: [imported], ratio: 0}
  quantized: {drop: [listwise4]}
  steps:
    drop: [lower, top]
    examples: {last: 200, models: [matching]}
  evaluation: {without_rationales: false}

experiments:
  parent-subjects:
    against: baseline
    params:
      retrievers: {dense: {query: {subjects: parents}}}
      lexical: {taught: {query: {subjects: parents}}}
  no-explanations:
    against: baseline
    params:
      retrievers: {dense: {explanation: none, cases: 0}}
      lexical: {taught: {explanations: false}}
  no-rationales:
    against: baseline
    params:
      retrievers: {dense: {query: {rationale: none}}}
      lexical: {taught: {query: {rationale: none}}}
  no-contrast:
    against: no-rationales
    params:
      retrievers: {dense: {query: {contrast: false}}}
      lexical: {taught: {query: {contrast: false}}}
      rerankers: {matching: {query: {contrast: false}}}
  arcface:
    against: baseline
    params:
      retrievers: {dense: {loss: arcface}}
  no-ensemble:
    against: baseline
    params:
      ensemble: {weights: {dense: 1, taught: 0}}
  no-matching:
    against: baseline
    params:
      steps: {examples: {weight: 0}}
  neighbours:
    against: baseline
    params:
      neighbours: {nearest: {like: neighbours.nearest}}
      steps: {examples: {last: 50, models: [nearest]}}
  no-unseen-adjustment:
    against: baseline
    params:
      calibration: {unseen_share: null}

  # A fitted weight of zero would hide what these do, so their weights are fixed.
  listwise:
    against: baseline
    params:
      retrieval: {mine: true}
      rerankers:
        listwise: &small
          like: rerankers.listwise
          layers: 1
          query_tokens: 64
          list_sizes: [5]
          max_lists: 256
          candidates: taught
          synthetic: {through: imported, sets: []}
      steps:
        top: {like: steps.top, after: examples, last: 5, models: [listwise], tta: none, weight: 1}
  tta:
    against: listwise
    params:
      steps: {top: {tta: reverse}}
  second-window:
    against: listwise
    params:
      steps:
        lower: {like: steps.top, first: 4, last: 8}
        top: {after: lower}
  quantized:
    against: listwise
    params:
      quantized: {listwise4: {like: quantized.listwise4}}
      steps: {top: {models: [listwise4]}}
  pointwise:
    against: baseline
    params:
      retrieval: {mine: true}
      rerankers:
        pointwise: {<<: *small, kind: pointwise}
      steps:
        top: {like: steps.top, after: examples, last: 5, models: [pointwise], tta: none, weight: 1}
