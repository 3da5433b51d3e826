# The graph, from top to bottom. Each stage's deps are its data, then its params, then its code.
# data/params/KEY stands for that key of params.yaml, and data/code/NAME for stages/NAME.py with all
# that it imports and loads. The first stage writes them.
vars:  # So that params.yaml may leave out a section that has no entries.
- {reasoners: {}, clusters: {}, generations: {}, retrievers: {}, lexical: {}}
- {teachers: {}, panels: {}, rerankers: {}, quantized: {}, neighbours: {}, steps: {}}

stages:
  check_params:
    cmd: python stages/check_params.py
    params:
    - params.yaml:
    deps:
    - stages
    outs:
    - data/params
    - data/params.json
    - data/code

  # ---- Data ----
  read_tables:
    cmd: python stages/read_tables.py
    deps:
    - ${data.folder}
    - data/params/data
    - data/code/read_tables
    outs:
    - data/tables/distractors.parquet
    - data/tables/misconceptions.parquet
    - data/tables/subjects.parquet
    - data/tables/synthetic.parquet
    - data/candidates/random.parquet

  enrich_subjects:
    cmd: python stages/enrich_subjects.py
    deps:
    - data/tables/distractors.parquet
    - data/tables/subjects.parquet
    - data/tables/synthetic.parquet
    - data/params/subjects
    - data/params/runtime
    - data/code/enrich_subjects
    outs:
    - data/enriched/distractors.parquet
    - data/enriched/synthetic.parquet

  split_questions:
    cmd: python stages/split_questions.py
    deps:
    - data/enriched/distractors.parquet
    - data/params/split
    - data/code/split_questions
    outs:
    - data/split/train.parquet
    - data/split/tune.parquet
    - data/split/validation.parquet
    - data/split/queries.parquet
    - data/split/folds.json

  # ---- Teacher ----
  explain_misconceptions:
    cmd: python stages/explain_misconceptions.py
    deps:
    - data/tables/misconceptions.parquet
    - data/params/explanations
    - data/params/roles.explainer
    - data/params/llm
    - data/params/runtime
    - data/code/explain_misconceptions
    outs:
    - data/explained/misconceptions.parquet
    - metrics/teacher/explanations.json

  distil_reasoner:
    foreach: ${reasoners}
    do:
      cmd: python stages/distil_reasoner.py ${key}
      deps:
      - data/split/train.parquet
      - data/split/folds.json
      - data/tables/misconceptions.parquet
      - data/params/reasoners.${key}
      - data/params/reasoners.${key}.role
      - data/params/llm
      - data/params/runtime
      - data/code/distil_reasoner
      outs:
      - models/reasoners/${key}
      - metrics/training/reasoners/${key}

  write_rationales:
    foreach: [train, queries]
    do:
      cmd: python stages/write_rationales.py ${item}
      deps:
      - data/split/${item}.parquet
      - models/reasoners
      - data/params/rationales
      - data/params/evaluation
      - data/params/roles.reasoner
      - data/params/llm
      - data/params/runtime
      - data/code/write_rationales
      outs:
      - data/explained/${item}.parquet
      - metrics/teacher/rationales_${item}.json

  check_judge:
    cmd: python stages/check_judge.py
    deps:
    - data/split/train.parquet
    - data/tables/misconceptions.parquet
    - data/params/judge_check
    - data/params/judging
    - data/params/roles.judge
    - data/params/llm
    - data/params/runtime
    - data/code/check_judge
    outs:
    - metrics/teacher/judge.json

  import_questions:
    cmd: python stages/import_questions.py
    deps:
    - data/enriched/synthetic.parquet
    - data/split/train.parquet
    - data/split/queries.parquet
    - data/tables/misconceptions.parquet
    - data/params/imported
    - data/params/curation
    - data/params/judging
    - data/params/roles.judge
    - data/params/llm
    - data/params/runtime
    - data/code/import_questions
    outs:
    - data/synthetic/imported
    - metrics/teacher/imported.json

  cluster_misconceptions:
    foreach: ${clusters}
    do:
      cmd: python stages/cluster_misconceptions.py ${key}
      deps:
      - models/retrievers/${key}
      - data/explained/train.parquet
      - data/explained/misconceptions.parquet
      - data/params/clusters.${key}
      - data/params/retrievers.${key}.conclusion_weight
      - data/params/runtime
      - data/code/cluster_misconceptions
      outs:
      - models/clusters/${key}.json

  generate_questions:
    foreach: ${generations}
    do:
      cmd: python stages/generate_questions.py ${key}
      deps:
      - data/synthetic/${item.after}
      - data/split/folds.json
      - data/split/train.parquet
      - data/split/queries.parquet
      - data/tables/misconceptions.parquet
      - models/clusters
      - models/reasoners
      - data/params/generations.${key}
      - data/params/split
      - data/params/writing
      - data/params/solving
      - data/params/curation
      - data/params/judging
      - data/params/roles.writer
      - data/params/roles.solver
      - data/params/roles.judge
      - data/params/roles.reasoner
      - data/params/llm
      - data/params/runtime
      - data/code/generate_questions
      outs:
      - data/synthetic/${key}
      - metrics/teacher/generations/${key}.json

  # ---- Retrieval ----
  train_retriever:
    foreach: ${retrievers}
    do:
      cmd: python stages/train_retriever.py ${key}
      deps:
      - data/explained/train.parquet
      - data/split/folds.json
      - data/explained/misconceptions.parquet
      - data/synthetic/${item.synthetic.through}
      - data/candidates/${item.candidates}.parquet
      - data/params/retrievers.${key}
      - data/params/runtime
      - data/code/train_retriever
      outs:
      - models/retrievers/${key}
      - metrics/training/retrievers/${key}

  gather_training_rows:
    cmd: python stages/gather_training_rows.py
    deps:
    - data/explained/train.parquet
    - data/synthetic
    - data/params/generations
    - data/params/retrieval
    - data/code/gather_training_rows
    outs:
    - data/examples.parquet
    - data/training_rows.parquet

  search_dense:
    foreach: ${retrievers}
    do:
      cmd: python stages/search_dense.py ${key}
      deps:
      - models/retrievers/${key}
      - data/explained/misconceptions.parquet
      - data/explained/queries.parquet
      - data/training_rows.parquet
      - data/split/folds.json
      - data/params/retrievers.${key}.conclusion_weight
      - data/params/retrieval
      - data/params/runtime
      - data/params/inference
      - data/code/search_dense
      outs:
      - data/retrieved/${key}
      - data/candidates/${key}.parquet

  search_lexical:
    foreach: ${lexical}
    do:
      cmd: python stages/search_lexical.py ${key}
      deps:
      - data/explained/misconceptions.parquet
      - data/explained/queries.parquet
      - data/examples.parquet
      - data/training_rows.parquet
      - data/split/folds.json
      - data/params/lexical.${key}
      - data/params/retrieval
      - data/code/search_lexical
      outs:
      - data/retrieved/${key}
      - data/candidates/${key}.parquet

  fuse_retrievers:
    cmd: python stages/fuse_retrievers.py
    deps:
    - data/retrieved
    - data/explained/queries.parquet
    - data/split/tune.parquet
    - data/split/folds.json
    - data/params/ensemble
    - data/params/retrievers
    - data/params/lexical
    - data/code/fuse_retrievers
    outs:
    - data/rankings/ensemble.parquet
    - data/candidates/ensemble.parquet
    - models/weights/ensemble.json
    - models/weights/ensemble.no_rationale.json

  # ---- Reranking ----
  train_teacher:
    foreach: ${teachers}
    do:
      cmd: python stages/train_reranker.py teachers ${key}
      deps:
      - data/explained/train.parquet
      - data/split/folds.json
      - data/explained/misconceptions.parquet
      - data/synthetic/${item.synthetic.through}
      - data/candidates/${item.candidates}.parquet
      - data/params/teachers.${key}
      - data/params/runtime
      - data/code/train_reranker@${key}
      outs:
      - models/teachers/${key}
      - metrics/training/teachers/${key}

  label_candidates:
    foreach: ${panels}
    do:
      cmd: python stages/label_candidates.py ${key}
      deps:
      - models/teachers
      - data/explained/train.parquet
      - data/explained/misconceptions.parquet
      - data/synthetic/${item.synthetic.through}
      - data/candidates/${item.candidates}.parquet
      - data/params/panels.${key}
      - data/params/teachers
      - data/params/runtime
      - data/params/inference
      - data/code/label_candidates
      outs:
      - data/candidates/${key}.parquet

  train_reranker:
    foreach: ${rerankers}
    do:
      cmd: python stages/train_reranker.py rerankers ${key}
      deps:
      - data/explained/train.parquet
      - data/split/folds.json
      - data/explained/misconceptions.parquet
      - data/synthetic/${item.synthetic.through}
      - data/candidates/${item.candidates}.parquet
      - data/params/rerankers.${key}
      - data/params/runtime
      - data/code/train_reranker@${key}
      outs:
      - models/rerankers/${key}
      - metrics/training/rerankers/${key}

  quantize_reranker:
    foreach: ${quantized}
    do:
      cmd: python stages/quantize_reranker.py ${key}
      deps:
      - models/rerankers/${item.model}
      - data/params/quantized.${key}
      - data/code/quantize_reranker
      outs:
      - models/quantized/${key}
      - metrics/quantized/${key}/size.json

  compare_quantized:
    foreach: ${quantized}
    do:
      cmd: python stages/compare_quantized.py ${key}
      deps:
      - models/rerankers/${item.model}
      - models/quantized/${key}
      - data/rankings/ensemble.parquet
      - data/explained/queries.parquet
      - data/split/tune.parquet
      - data/tables/misconceptions.parquet
      - data/params/quantized.${key}
      - data/params/quantization_check
      - data/params/runtime
      - data/params/inference
      - data/code/compare_quantized
      outs:
      - metrics/quantized/${key}/scores.json

  index_examples:
    foreach: ${neighbours}
    do:
      cmd: python stages/index_examples.py ${key}
      deps:
      - data/explained/train.parquet
      - data/split/folds.json
      - data/tables/misconceptions.parquet
      - data/params/neighbours.${key}
      - data/code/index_examples
      outs:
      - models/rerankers/${key}

  score_window:
    foreach: ${steps}
    do:
      cmd: python stages/score_window.py ${key}
      deps:
      - data/rankings/${item.after}.parquet
      - data/explained/queries.parquet
      - data/tables/misconceptions.parquet
      - data/split/train.parquet
      - data/split/folds.json
      - models/rerankers
      - models/quantized
      - data/params/steps.${key}
      - data/params/ranker@${key}
      - data/params/quantized
      - data/params/runtime
      - data/params/inference
      - data/code/score_window@${key}
      outs:
      - data/scores/${key}.parquet

  fuse_window:
    foreach: ${steps}
    do:
      cmd: python stages/fuse_window.py ${key}
      deps:
      - data/rankings/${item.after}.parquet
      - data/scores/${key}.parquet
      - data/explained/queries.parquet
      - data/split/tune.parquet
      - data/params/steps.${key}
      - data/params/steps.${key}.weight
      - data/code/fuse_window
      outs:
      - data/rankings/${key}.parquet
      - data/rankings/${key}.alone.parquet
      - models/weights/${key}.json

  # ---- Results ----
  calibrate:
    cmd: python stages/calibrate.py
    deps:
    - data/retrieved
    - data/scores
    - models/weights
    - data/explained/queries.parquet
    - data/split/train.parquet
    - data/split/tune.parquet
    - data/split/folds.json
    - data/params/calibration
    - data/params/steps
    - data/params/roles.ranker
    - data/code/calibrate
    outs:
    - data/calibrated.parquet
    - models/calibration.json
    - models/cascade.json

  evaluate:
    cmd: python stages/evaluate.py
    deps:
    - data/retrieved
    - data/rankings
    - data/scores
    - data/calibrated.parquet
    - models/weights
    - models/calibration.json
    - data/explained/queries.parquet
    - data/split/train.parquet
    - data/split/tune.parquet
    - data/split/validation.parquet
    - data/split/folds.json
    - data/params/split
    - data/params/ensemble
    - data/params/steps
    - data/code/evaluate
    outs:
    - metrics/steps.json: {cache: false}
    - metrics/rationales.json: {cache: false}
    - metrics/ranks.csv: {cache: false}
    - metrics/plots/climb.csv: {cache: false}
    - metrics/plots/recall.csv: {cache: false}
    - metrics/plots/reliability.csv: {cache: false}
    metrics:
    - metrics/summary.json: {cache: false}

  write_report:
    cmd: python stages/write_report.py
    deps:
    - metrics/summary.json
    - metrics/steps.json
    - data/calibrated.parquet
    - data/tables/misconceptions.parquet
    - data/split/train.parquet
    - data/split/tune.parquet
    - data/split/validation.parquet
    - data/split/folds.json
    - data/code/write_report
    outs:
    - metrics/report.html

  write_submission:
    cmd: python stages/write_submission.py
    deps:
    - data/calibrated.parquet
    - data/split/queries.parquet
    - data/code/write_submission
    outs:
    - data/submission.csv

  export_model:
    cmd: python stages/export_model.py
    deps:
    - models/retrievers
    - models/rerankers
    - models/quantized
    - models/cascade.json
    - data/explained/misconceptions.parquet
    - data/tables/subjects.parquet
    - data/examples.parquet
    - metrics/summary.json
    - data/params/retrievers
    - data/params/lexical
    - data/params/quantized
    - data/params/retrieval
    - data/params/subjects
    - data/params/runtime
    - data/params/runtime.batch_tokens
    - data/code/export_model
    outs:
    - models/final

plots:
- climb:
    x: step
    y: {metrics/plots/climb.csv: map25}
    template: stages/whywrong/evaluation/templates/climb.json
- recall:
    x: k
    y: {metrics/plots/recall.csv: recall}
    template: stages/whywrong/evaluation/templates/recall.json
- reliability:
    x: probability
    y: {metrics/plots/reliability.csv: right}
    template: stages/whywrong/evaluation/templates/reliability.json
- metrics/training:
    x: step
    y: loss
