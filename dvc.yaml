# The graph, top to bottom. Each stage lists its data, then its script and the library modules that
# the script imports; tests/test_graph.py holds those lists to the imports.
stages:
  # ---- Data ----
  check_params:
    cmd: python stages/check_params.py
    params:
    - params.yaml:
    deps:
    - stages/check_params.py
    - stages/whywrong/backends/configs.py
    - stages/whywrong/backends/settings.py
    - stages/whywrong/backends/tokens.py
    - stages/whywrong/backends/weights.py
    - stages/whywrong/data/queries.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/sampling.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/splits.py
    - stages/whywrong/data/synthetic.py
    - stages/whywrong/data/text.py
    - stages/whywrong/data/wording.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/fusion/calibrating.py
    - stages/whywrong/fusion/calibration.py
    - stages/whywrong/fusion/ensemble.py
    - stages/whywrong/fusion/likelihood.py
    - stages/whywrong/llm/interface.py
    - stages/whywrong/llm/settings.py
    - stages/whywrong/progress.py
    - stages/whywrong/project/params.py
    - stages/whywrong/project/preflight.py
    - stages/whywrong/reranking/neighbours.py
    - stages/whywrong/reranking/quantization.py
    - stages/whywrong/reranking/settings.py
    - stages/whywrong/reranking/steps.py
    - stages/whywrong/retrieval/lexical.py
    - stages/whywrong/retrieval/search.py
    - stages/whywrong/retrieval/settings.py
    - stages/whywrong/settings.py
    - stages/whywrong/synthesis/settings.py
    - stages/whywrong/training/examples.py
    outs:
    - data/params_checked.txt

  read_tables:
    cmd: python stages/read_tables.py
    params:
    - data.folder
    deps:
    - data/params_checked.txt
    - ${data.folder}
    - stages/read_tables.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/reading/bank.py
    - stages/whywrong/data/reading/folder.py
    - stages/whywrong/data/reading/grids.py
    - stages/whywrong/data/reading/questions.py
    - stages/whywrong/data/reading/tables.py
    - stages/whywrong/data/sampling.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/subjects.py
    - stages/whywrong/data/synthetic.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/settings.py
    - stages/whywrong/training/examples.py
    outs:
    - data/tables/distractors.parquet
    - data/tables/misconceptions.parquet
    - data/tables/subjects.parquet
    - data/tables/synthetic.parquet
    - data/candidates/random.parquet

  enrich_subjects:
    cmd: python stages/enrich_subjects.py
    params:
    - subjects
    - runtime
    deps:
    - data/tables/distractors.parquet
    - data/tables/subjects.parquet
    - data/tables/synthetic.parquet
    - stages/enrich_subjects.py
    - stages/whywrong/backends/batching.py
    - stages/whywrong/backends/dequantizing.py
    - stages/whywrong/backends/distributed.py
    - stages/whywrong/backends/embedding.py
    - stages/whywrong/backends/hardware.py
    - stages/whywrong/backends/loading.py
    - stages/whywrong/backends/packing.py
    - stages/whywrong/backends/settings.py
    - stages/whywrong/backends/similarity.py
    - stages/whywrong/backends/tokens.py
    - stages/whywrong/backends/weights.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/reading/grids.py
    - stages/whywrong/data/reading/tables.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/subjects.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/progress.py
    - stages/whywrong/settings.py
    outs:
    - data/enriched/distractors.parquet
    - data/enriched/synthetic.parquet

  split_questions:
    cmd: python stages/split_questions.py
    params:
    - split
    deps:
    - data/enriched/distractors.parquet
    - stages/split_questions.py
    - stages/whywrong/data/sampling.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/splits.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/settings.py
    outs:
    - data/split/train.parquet
    - data/split/tune.parquet
    - data/split/validation.parquet
    - data/split/queries.parquet

  # ---- Teacher ----
  explain_misconceptions:
    cmd: python stages/explain_misconceptions.py
    params:
    - explanations
    - roles.explainer
    - llm
    - runtime
    deps:
    - data/tables/misconceptions.parquet
    - stages/explain_misconceptions.py
    - stages/whywrong/backends/dequantizing.py
    - stages/whywrong/backends/distributed.py
    - stages/whywrong/backends/hardware.py
    - stages/whywrong/backends/loading.py
    - stages/whywrong/backends/prompt_groups.py
    - stages/whywrong/backends/settings.py
    - stages/whywrong/backends/tokens.py
    - stages/whywrong/backends/vllm_model.py
    - stages/whywrong/backends/weights.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/sampling.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/text.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/llm/client.py
    - stages/whywrong/llm/interface.py
    - stages/whywrong/llm/openai_engine.py
    - stages/whywrong/llm/settings.py
    - stages/whywrong/llm/store.py
    - stages/whywrong/llm/transformers_engine.py
    - stages/whywrong/llm/vllm_engine.py
    - stages/whywrong/progress.py
    - stages/whywrong/settings.py
    - stages/whywrong/synthesis/explanations.py
    - stages/whywrong/synthesis/prompting.py
    - stages/whywrong/synthesis/settings.py
    outs:
    - data/explained/misconceptions.parquet
    - metrics/teacher/explanations.json

  distil_reasoner:
    foreach: ${reasoners}
    do:
      cmd: python stages/distil_reasoner.py ${key}
      params:
      - reasoners.${key}
      - roles.${item.teacher}
      - trainer
      - llm
      - runtime
      deps:
      - data/split/train.parquet
      - data/tables/misconceptions.parquet
      - stages/distil_reasoner.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/text.py
      - stages/whywrong/data/wording.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/llm/client.py
      - stages/whywrong/llm/interface.py
      - stages/whywrong/llm/openai_engine.py
      - stages/whywrong/llm/settings.py
      - stages/whywrong/llm/store.py
      - stages/whywrong/llm/transformers_engine.py
      - stages/whywrong/llm/vllm_engine.py
      - stages/whywrong/progress.py
      - stages/whywrong/settings.py
      - stages/whywrong/synthesis/prompting.py
      - stages/whywrong/synthesis/rationales.py
      - stages/whywrong/synthesis/settings.py
      - stages/whywrong/synthesis/student.py
      - stages/whywrong/training/checkpoints.py
      - stages/whywrong/training/folds.py
      - stages/whywrong/training/jobs.py
      - stages/whywrong/training/loop.py
      outs:
      - models/reasoners/${key}
      - metrics/training/reasoners/${key}

  write_rationales:
    foreach: [train, queries]
    do:
      cmd: python stages/write_rationales.py ${item}
      params:
      - rationales
      - evaluation
      - roles.reasoner
      - llm
      - runtime
      deps:
      - data/split/${item}.parquet
      - models/reasoners
      - stages/write_rationales.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/text.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/llm/client.py
      - stages/whywrong/llm/interface.py
      - stages/whywrong/llm/openai_engine.py
      - stages/whywrong/llm/settings.py
      - stages/whywrong/llm/store.py
      - stages/whywrong/llm/transformers_engine.py
      - stages/whywrong/llm/vllm_engine.py
      - stages/whywrong/progress.py
      - stages/whywrong/settings.py
      - stages/whywrong/synthesis/prompting.py
      - stages/whywrong/synthesis/rationales.py
      - stages/whywrong/synthesis/settings.py
      outs:
      - data/explained/${item}.parquet
      - metrics/teacher/rationales_${item}.json

  check_judge:
    cmd: python stages/check_judge.py
    params:
    - judge_check
    - judging
    - roles.judge
    - llm
    - runtime
    deps:
    - data/split/train.parquet
    - data/tables/misconceptions.parquet
    - stages/check_judge.py
    - stages/whywrong/backends/dequantizing.py
    - stages/whywrong/backends/distributed.py
    - stages/whywrong/backends/hardware.py
    - stages/whywrong/backends/loading.py
    - stages/whywrong/backends/prompt_groups.py
    - stages/whywrong/backends/settings.py
    - stages/whywrong/backends/tokens.py
    - stages/whywrong/backends/vllm_model.py
    - stages/whywrong/backends/weights.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/sampling.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/text.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/llm/client.py
    - stages/whywrong/llm/interface.py
    - stages/whywrong/llm/openai_engine.py
    - stages/whywrong/llm/settings.py
    - stages/whywrong/llm/store.py
    - stages/whywrong/llm/transformers_engine.py
    - stages/whywrong/llm/vllm_engine.py
    - stages/whywrong/progress.py
    - stages/whywrong/settings.py
    - stages/whywrong/synthesis/judging.py
    - stages/whywrong/synthesis/prompting.py
    - stages/whywrong/synthesis/settings.py
    outs:
    - metrics/teacher/judge.json

  import_questions:
    cmd: python stages/import_questions.py
    params:
    - imported
    - curation.near_copy
    - judging
    - roles.judge
    - llm
    - runtime
    deps:
    - data/enriched/synthetic.parquet
    - data/split/train.parquet
    - data/split/queries.parquet
    - data/tables/misconceptions.parquet
    - stages/import_questions.py
    - stages/whywrong/backends/dequantizing.py
    - stages/whywrong/backends/distributed.py
    - stages/whywrong/backends/hardware.py
    - stages/whywrong/backends/loading.py
    - stages/whywrong/backends/prompt_groups.py
    - stages/whywrong/backends/settings.py
    - stages/whywrong/backends/tokens.py
    - stages/whywrong/backends/vllm_model.py
    - stages/whywrong/backends/weights.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/sampling.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/synthetic.py
    - stages/whywrong/data/text.py
    - stages/whywrong/data/wording.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/llm/client.py
    - stages/whywrong/llm/interface.py
    - stages/whywrong/llm/openai_engine.py
    - stages/whywrong/llm/settings.py
    - stages/whywrong/llm/store.py
    - stages/whywrong/llm/transformers_engine.py
    - stages/whywrong/llm/vllm_engine.py
    - stages/whywrong/progress.py
    - stages/whywrong/settings.py
    - stages/whywrong/synthesis/answers.py
    - stages/whywrong/synthesis/checks.py
    - stages/whywrong/synthesis/funnel.py
    - stages/whywrong/synthesis/judging.py
    - stages/whywrong/synthesis/prompting.py
    - stages/whywrong/synthesis/settings.py
    outs:
    - data/synthetic/imported
    - metrics/teacher/imported.json

  cluster_misconceptions:
    foreach: ${clusters}
    do:
      cmd: python stages/cluster_misconceptions.py ${key}
      params:
      - clusters.${key}
      - runtime
      deps:
      - models/retrievers/${key}
      - data/explained/train.parquet
      - data/explained/misconceptions.parquet
      - stages/cluster_misconceptions.py
      - stages/whywrong/backends/batching.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/embedding.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/packing.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/synthetic.py
      - stages/whywrong/data/text.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/llm/interface.py
      - stages/whywrong/llm/settings.py
      - stages/whywrong/progress.py
      - stages/whywrong/retrieval/dense.py
      - stages/whywrong/retrieval/late_interaction.py
      - stages/whywrong/retrieval/search.py
      - stages/whywrong/retrieval/settings.py
      - stages/whywrong/retrieval/texts.py
      - stages/whywrong/settings.py
      - stages/whywrong/synthesis/seeding.py
      - stages/whywrong/synthesis/settings.py
      - stages/whywrong/training/examples.py
      outs:
      - models/clusters/${key}.json

  generate_questions:
    foreach: ${generations}
    do:
      cmd: python stages/generate_questions.py ${key}
      params:
      - generations.${key}
      - curation
      - judging
      - roles.writer
      - roles.solver
      - roles.judge
      - roles.reasoner
      - llm
      - runtime
      deps:
      - data/synthetic/${item.after}
      - data/split/train.parquet
      - data/split/queries.parquet
      - data/tables/misconceptions.parquet
      - models/clusters
      - models/reasoners
      - stages/generate_questions.py
      - stages/whywrong/backends/batching.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/embedding.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/packing.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/similarity.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/synthetic.py
      - stages/whywrong/data/text.py
      - stages/whywrong/data/wording.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/llm/client.py
      - stages/whywrong/llm/interface.py
      - stages/whywrong/llm/openai_engine.py
      - stages/whywrong/llm/settings.py
      - stages/whywrong/llm/store.py
      - stages/whywrong/llm/transformers_engine.py
      - stages/whywrong/llm/vllm_engine.py
      - stages/whywrong/progress.py
      - stages/whywrong/settings.py
      - stages/whywrong/synthesis/answers.py
      - stages/whywrong/synthesis/checks.py
      - stages/whywrong/synthesis/funnel.py
      - stages/whywrong/synthesis/generation.py
      - stages/whywrong/synthesis/judging.py
      - stages/whywrong/synthesis/merging.py
      - stages/whywrong/synthesis/prompting.py
      - stages/whywrong/synthesis/rationales.py
      - stages/whywrong/synthesis/seeding.py
      - stages/whywrong/synthesis/settings.py
      - stages/whywrong/synthesis/solving.py
      - stages/whywrong/synthesis/writing.py
      outs:
      - data/synthetic/${key}
      - metrics/teacher/generations/${key}.json

  # ---- Retrieval ----
  train_retriever:
    foreach: ${retrievers}
    do:
      cmd: python stages/train_retriever.py ${key}
      params:
      - retrievers.${key}
      - runtime
      - trainer
      deps:
      - data/explained/train.parquet
      - data/explained/misconceptions.parquet
      - data/synthetic/${item.synthetic.through}
      - data/candidates/${item.candidates}.parquet
      - stages/train_retriever.py
      - stages/whywrong/backends/batching.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/embedding.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/packing.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/synthetic.py
      - stages/whywrong/data/text.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/progress.py
      - stages/whywrong/retrieval/dense.py
      - stages/whywrong/retrieval/late_interaction.py
      - stages/whywrong/retrieval/losses.py
      - stages/whywrong/retrieval/pairs.py
      - stages/whywrong/retrieval/settings.py
      - stages/whywrong/retrieval/texts.py
      - stages/whywrong/retrieval/training.py
      - stages/whywrong/settings.py
      - stages/whywrong/training/checkpoints.py
      - stages/whywrong/training/distillation.py
      - stages/whywrong/training/examples.py
      - stages/whywrong/training/folds.py
      - stages/whywrong/training/jobs.py
      - stages/whywrong/training/loop.py
      outs:
      - models/retrievers/${key}
      - metrics/training/retrievers/${key}

  gather_training_rows:
    cmd: python stages/gather_training_rows.py
    params:
    - generations
    - retrieval.mine
    deps:
    - data/explained/train.parquet
    - data/synthetic
    - stages/gather_training_rows.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/synthetic.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/settings.py
    outs:
    - data/training_rows.parquet

  search_dense:
    foreach: ${retrievers}
    do:
      cmd: python stages/search_dense.py ${key}
      params:
      - retrieval
      - runtime
      - inference
      deps:
      - models/retrievers/${key}
      - data/explained/misconceptions.parquet
      - data/explained/queries.parquet
      - data/training_rows.parquet
      - stages/search_dense.py
      - stages/whywrong/backends/batching.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/embedding.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/packing.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/synthetic.py
      - stages/whywrong/data/text.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/progress.py
      - stages/whywrong/retrieval/dense.py
      - stages/whywrong/retrieval/late_interaction.py
      - stages/whywrong/retrieval/search.py
      - stages/whywrong/retrieval/settings.py
      - stages/whywrong/retrieval/texts.py
      - stages/whywrong/settings.py
      - stages/whywrong/training/examples.py
      outs:
      - data/retrieved/${key}
      - data/candidates/${key}.parquet

  search_lexical:
    foreach: ${lexical}
    do:
      cmd: python stages/search_lexical.py ${key}
      params:
      - lexical.${key}
      - retrieval
      deps:
      - data/explained/misconceptions.parquet
      - data/explained/queries.parquet
      - data/training_rows.parquet
      - stages/search_lexical.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/text.py
      - stages/whywrong/data/wording.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/progress.py
      - stages/whywrong/retrieval/lexical.py
      - stages/whywrong/retrieval/search.py
      - stages/whywrong/settings.py
      outs:
      - data/retrieved/${key}
      - data/candidates/${key}.parquet

  fuse_retrievers:
    cmd: python stages/fuse_retrievers.py
    params:
    - ensemble
    - retrievers
    - lexical
    deps:
    - data/retrieved
    - data/split/tune.parquet
    - stages/fuse_retrievers.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/fusion/ensemble.py
    - stages/whywrong/fusion/likelihood.py
    - stages/whywrong/settings.py
    outs:
    - data/rankings/ensemble.parquet
    - data/candidates/ensemble.parquet
    - models/weights/ensemble.json

  # ---- Reranking ----
  train_teacher:
    foreach: ${teachers}
    do:
      cmd: python stages/train_reranker.py teachers ${key}
      params:
      - teachers.${key}
      - runtime
      - trainer
      deps:
      - data/explained/train.parquet
      - data/explained/misconceptions.parquet
      - data/synthetic/${item.synthetic.through}
      - data/candidates/${item.candidates}.parquet
      - stages/train_reranker.py
      - stages/whywrong/backends/batching.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/label_scoring.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/packing.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/runtimes.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/tree_attention.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/synthetic.py
      - stages/whywrong/data/text.py
      - stages/whywrong/data/wording.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/progress.py
      - stages/whywrong/reranking/demonstrations.py
      - stages/whywrong/reranking/lists.py
      - stages/whywrong/reranking/prompted.py
      - stages/whywrong/reranking/prompts.py
      - stages/whywrong/reranking/settings.py
      - stages/whywrong/reranking/steps.py
      - stages/whywrong/reranking/training.py
      - stages/whywrong/settings.py
      - stages/whywrong/training/checkpoints.py
      - stages/whywrong/training/distillation.py
      - stages/whywrong/training/examples.py
      - stages/whywrong/training/folds.py
      - stages/whywrong/training/jobs.py
      - stages/whywrong/training/loop.py
      outs:
      - models/teachers/${key}
      - data/prompts/${key}.json
      - metrics/training/teachers/${key}

  label_candidates:
    foreach: ${panels}
    do:
      cmd: python stages/label_candidates.py ${key}
      params:
      - panels.${key}
      - runtime
      - inference
      deps:
      - models/teachers
      - data/explained/train.parquet
      - data/explained/misconceptions.parquet
      - data/synthetic/${item.synthetic.through}
      - data/candidates/${item.candidates}.parquet
      - stages/label_candidates.py
      - stages/whywrong/backends/batching.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/label_scoring.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/packing.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/runtimes.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/tree_attention.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/synthetic.py
      - stages/whywrong/data/text.py
      - stages/whywrong/data/wording.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/progress.py
      - stages/whywrong/reranking/demonstrations.py
      - stages/whywrong/reranking/neighbours.py
      - stages/whywrong/reranking/panels.py
      - stages/whywrong/reranking/prompted.py
      - stages/whywrong/reranking/prompts.py
      - stages/whywrong/reranking/settings.py
      - stages/whywrong/reranking/steps.py
      - stages/whywrong/reranking/windows.py
      - stages/whywrong/settings.py
      - stages/whywrong/training/examples.py
      outs:
      - data/candidates/${key}.parquet

  train_reranker:
    foreach: ${rerankers}
    do:
      cmd: python stages/train_reranker.py rerankers ${key}
      params:
      - rerankers.${key}
      - runtime
      - trainer
      deps:
      - data/explained/train.parquet
      - data/explained/misconceptions.parquet
      - data/synthetic/${item.synthetic.through}
      - data/candidates/${item.candidates}.parquet
      - stages/train_reranker.py
      - stages/whywrong/backends/batching.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/label_scoring.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/packing.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/runtimes.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/tree_attention.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/synthetic.py
      - stages/whywrong/data/text.py
      - stages/whywrong/data/wording.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/progress.py
      - stages/whywrong/reranking/demonstrations.py
      - stages/whywrong/reranking/lists.py
      - stages/whywrong/reranking/prompted.py
      - stages/whywrong/reranking/prompts.py
      - stages/whywrong/reranking/settings.py
      - stages/whywrong/reranking/steps.py
      - stages/whywrong/reranking/training.py
      - stages/whywrong/settings.py
      - stages/whywrong/training/checkpoints.py
      - stages/whywrong/training/distillation.py
      - stages/whywrong/training/examples.py
      - stages/whywrong/training/folds.py
      - stages/whywrong/training/jobs.py
      - stages/whywrong/training/loop.py
      outs:
      - models/rerankers/${key}
      - data/prompts/${key}.json
      - metrics/training/rerankers/${key}

  quantize_reranker:
    foreach: ${quantized}
    do:
      cmd: python stages/quantize_reranker.py ${key}
      params:
      - quantized.${key}
      deps:
      - models/rerankers/${item.model}
      - data/prompts/${item.model}.json
      - stages/quantize_reranker.py
      - stages/whywrong/backends/batching.py
      - stages/whywrong/backends/configs.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/label_scoring.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/packing.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/quantizing.py
      - stages/whywrong/backends/runtimes.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/tree_attention.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/synthetic.py
      - stages/whywrong/data/text.py
      - stages/whywrong/data/wording.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/progress.py
      - stages/whywrong/reranking/demonstrations.py
      - stages/whywrong/reranking/prompted.py
      - stages/whywrong/reranking/prompts.py
      - stages/whywrong/reranking/quantization.py
      - stages/whywrong/reranking/settings.py
      - stages/whywrong/reranking/steps.py
      - stages/whywrong/settings.py
      - stages/whywrong/training/examples.py
      outs:
      - models/quantized/${key}
      - metrics/quantized/${key}/size.json

  compare_quantized:
    foreach: ${quantized}
    do:
      cmd: python stages/compare_quantized.py ${key}
      params:
      - quantized.${key}.model
      - quantization_check
      - runtime
      - inference
      deps:
      - models/rerankers/${item.model}
      - models/quantized/${key}
      - data/rankings/ensemble.parquet
      - data/explained/queries.parquet
      - data/split/tune.parquet
      - data/tables/misconceptions.parquet
      - stages/compare_quantized.py
      - stages/whywrong/backends/batching.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/label_scoring.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/packing.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/runtimes.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/tree_attention.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/metrics.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/synthetic.py
      - stages/whywrong/data/text.py
      - stages/whywrong/data/wording.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/fusion/weights.py
      - stages/whywrong/progress.py
      - stages/whywrong/reranking/demonstrations.py
      - stages/whywrong/reranking/neighbours.py
      - stages/whywrong/reranking/prompted.py
      - stages/whywrong/reranking/prompts.py
      - stages/whywrong/reranking/quantization.py
      - stages/whywrong/reranking/settings.py
      - stages/whywrong/reranking/steps.py
      - stages/whywrong/reranking/windows.py
      - stages/whywrong/settings.py
      - stages/whywrong/training/examples.py
      outs:
      - metrics/quantized/${key}/scores.json

  index_examples:
    foreach: ${neighbours}
    do:
      cmd: python stages/index_examples.py ${key}
      params:
      - neighbours.${key}
      deps:
      - data/explained/train.parquet
      - data/tables/misconceptions.parquet
      - stages/index_examples.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/text.py
      - stages/whywrong/data/wording.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/reranking/neighbours.py
      - stages/whywrong/settings.py
      outs:
      - models/rerankers/${key}

  score_window:
    foreach: ${steps}
    do:
      cmd: python stages/score_window.py ${key}
      params:
      - steps.${key}.after
      - steps.${key}.first
      - steps.${key}.last
      - steps.${key}.pick
      - steps.${key}.models
      - steps.${key}.tta
      - steps.${key}.orders
      - quantized
      - runtime
      - inference
      deps:
      - data/rankings/${item.after}.parquet
      - data/explained/queries.parquet
      - data/tables/misconceptions.parquet
      - data/split/train.parquet
      - models/rerankers
      - models/quantized
      - stages/score_window.py
      - stages/whywrong/backends/batching.py
      - stages/whywrong/backends/dequantizing.py
      - stages/whywrong/backends/distributed.py
      - stages/whywrong/backends/hardware.py
      - stages/whywrong/backends/label_scoring.py
      - stages/whywrong/backends/loading.py
      - stages/whywrong/backends/packing.py
      - stages/whywrong/backends/prompt_groups.py
      - stages/whywrong/backends/runtimes.py
      - stages/whywrong/backends/settings.py
      - stages/whywrong/backends/tokens.py
      - stages/whywrong/backends/tree_attention.py
      - stages/whywrong/backends/vllm_model.py
      - stages/whywrong/backends/weights.py
      - stages/whywrong/data/queries.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/data/synthetic.py
      - stages/whywrong/data/text.py
      - stages/whywrong/data/wording.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/progress.py
      - stages/whywrong/reranking/demonstrations.py
      - stages/whywrong/reranking/neighbours.py
      - stages/whywrong/reranking/prompted.py
      - stages/whywrong/reranking/prompts.py
      - stages/whywrong/reranking/settings.py
      - stages/whywrong/reranking/steps.py
      - stages/whywrong/reranking/windows.py
      - stages/whywrong/settings.py
      - stages/whywrong/training/examples.py
      outs:
      - data/scores/${key}.parquet

  fuse_window:
    foreach: ${steps}
    do:
      cmd: python stages/fuse_window.py ${key}
      params:
      - steps.${key}
      deps:
      - data/rankings/${item.after}.parquet
      - data/scores/${key}.parquet
      - data/split/tune.parquet
      - stages/fuse_window.py
      - stages/whywrong/data/metrics.py
      - stages/whywrong/data/rankings.py
      - stages/whywrong/data/sampling.py
      - stages/whywrong/data/schema.py
      - stages/whywrong/errors.py
      - stages/whywrong/files.py
      - stages/whywrong/fusion/weights.py
      - stages/whywrong/reranking/steps.py
      - stages/whywrong/settings.py
      outs:
      - data/rankings/${key}.parquet
      - data/rankings/${key}.alone.parquet
      - models/weights/${key}.json

  # ---- Results ----
  calibrate:
    cmd: python stages/calibrate.py
    params:
    - calibration
    - steps
    deps:
    - data/rankings
    - data/explained/queries.parquet
    - data/split/train.parquet
    - data/split/tune.parquet
    - stages/calibrate.py
    - stages/whywrong/data/queries.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/text.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/fusion/calibrating.py
    - stages/whywrong/fusion/calibration.py
    - stages/whywrong/fusion/likelihood.py
    - stages/whywrong/reranking/steps.py
    - stages/whywrong/settings.py
    outs:
    - data/calibrated.parquet
    - models/calibration.json

  evaluate:
    cmd: python stages/evaluate.py
    params:
    - split.full_fit
    - steps
    deps:
    - data/retrieved
    - data/rankings
    - data/calibrated.parquet
    - models/weights
    - models/calibration.json
    - data/explained/queries.parquet
    - data/split/train.parquet
    - data/split/tune.parquet
    - data/split/validation.parquet
    - stages/evaluate.py
    - stages/whywrong/data/metrics.py
    - stages/whywrong/data/queries.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/sampling.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/text.py
    - stages/whywrong/errors.py
    - stages/whywrong/evaluation/curves.py
    - stages/whywrong/files.py
    - stages/whywrong/fusion/calibration.py
    - stages/whywrong/reranking/steps.py
    - stages/whywrong/settings.py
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
    - stages/write_report.py
    - stages/whywrong/data/metrics.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/sampling.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/text.py
    - stages/whywrong/errors.py
    - stages/whywrong/evaluation/curves.py
    - stages/whywrong/evaluation/maths.py
    - stages/whywrong/evaluation/report.py
    - stages/whywrong/files.py
    - stages/whywrong/reranking/steps.py
    - stages/whywrong/settings.py
    outs:
    - metrics/report.html

  write_submission:
    cmd: python stages/write_submission.py
    deps:
    - data/calibrated.parquet
    - data/split/queries.parquet
    - stages/write_submission.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/reranking/steps.py
    - stages/whywrong/settings.py
    - stages/whywrong/tagging/sheets.py
    outs:
    - data/submission.csv

  export_model:
    cmd: python stages/export_model.py
    params:
    - lexical
    - steps
    - quantized
    - runtime
    - retrieval
    - subjects
    deps:
    - models/retrievers
    - models/rerankers
    - models/quantized
    - models/weights
    - models/calibration.json
    - data/explained/misconceptions.parquet
    - data/tables/subjects.parquet
    - data/split/train.parquet
    - metrics/summary.json
    - stages/export_model.py
    - stages/whywrong/backends/settings.py
    - stages/whywrong/backends/weights.py
    - stages/whywrong/data/queries.py
    - stages/whywrong/data/rankings.py
    - stages/whywrong/data/schema.py
    - stages/whywrong/data/text.py
    - stages/whywrong/data/wording.py
    - stages/whywrong/errors.py
    - stages/whywrong/files.py
    - stages/whywrong/fusion/calibration.py
    - stages/whywrong/reranking/steps.py
    - stages/whywrong/retrieval/lexical.py
    - stages/whywrong/settings.py
    - stages/whywrong/tagging/export.py
    - stages/whywrong/tagging/model_folder.py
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
