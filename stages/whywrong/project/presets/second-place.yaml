# The 2nd place's system, for one 80 GB GPU and about a week. docs/winners.md maps its settings.
runtime: {batch_tokens: 8192}
trainer: {gradient_checkpointing: true}
inference: {engine: auto, options: {max_model_len: 4096}}
split: {folds: 5}
llm: {engines: {vllm: {options: {max_model_len: 4096}}}}
roles:
  explainer: &large {model: Qwen/Qwen2.5-72B-Instruct-AWQ, engine: auto, max_tokens: 512}
  reasoner: {<<: *large, model: Qwen/Qwen2.5-32B-Instruct-AWQ}
  writer: *large
  solver: {<<: *large, model: Qwen/Qwen2.5-Math-7B-Instruct}
  judge: *large
explanations: {limit: null}
rationales: {limit: null}
judging: {mode: reasoned}
judge_check: {rows: 200}
generations:
  generation1: &every {targets: null, questions: 5, rationales: true}
  generation2: *every
  generation3: *every
retrievers:
  dense:
    model: Qwen/Qwen2.5-14B
    pooling: last
    query: {subjects: parents, rationale: none, latex: keep}
    query_prefix: 'Find the misconception behind the wrong answer. '
    query_tokens: 384
    conclusion_weight: 0
    late_interaction: 0
    label_tokens: 256
    explanation: appended
    scale: 20
    gradient_cache: true
    cases: 0
    rationale_dropout: 0
    synthetic: {ratio: 10.0}
    training: {method: qlora, learning_rate: 5.0e-5, epochs: 10, batch_size: 32}
  early:
    like: retrievers.dense
    synthetic: {through: generation2, sets: [imported, generation1, generation2]}
  arcface:
    like: retrievers.dense
    model: Linq-AI-Research/Linq-Embed-Mistral
    query: {rationale: long}
    query_tokens: 896
    loss: arcface
    training: {method: lora, learning_rate: 4.0e-5}
rerankers:
  listwise:
    model: Qwen/Qwen2.5-14B-Instruct
    layers: null
    query: {rationale: long, latex: keep}
    query_tokens: 896
    negatives: all
    rationale_dropout: 0
    max_lists: null
    synthetic: {ratio: 1.75}
    training: {method: qlora, lora_rank: 64, learning_rate: 3.0e-4, epochs: 2, batch_size: 16}
  qwen72b: {like: rerankers.listwise, model: Qwen/Qwen2.5-72B-Instruct}
  llama70b: {like: rerankers.listwise, model: meta-llama/Llama-3.3-70B-Instruct}
quantized:
  listwise4: {group_size: 128, iterations: 500, samples: 512, batch_size: 4}
  qwen72b4: {like: quantized.listwise4, model: qwen72b}
  llama70b4: {like: quantized.listwise4, model: llama70b}
quantization_check: {rows: null}
neighbours: {drop: [nearest]}
steps:
  lower: {after: ensemble, weight: replace}
  top: {models: [qwen72b4, llama70b4], weight: replace}
  drop: [examples]
calibration: {unseen_share: null}
evaluation: {without_rationales: false}
