# Every setting of the pipeline. Nothing has a default in code.
# Edit this file and run `dvc repro`, or try a change with `dvc exp run -S key=value`.
# `whywrong preset NAME` rewrites it. A model is a Hugging Face id, id@revision, or a folder.

data:
  folder: data/sample  # Holds train.csv and misconception_mapping.csv.

runtime:
  dtype: auto  # float32, bfloat16, or auto: bfloat16 where the hardware has it.
  batch_tokens: 2048  # Tokens in one pass through a retriever or reranker. Sets speed and memory.

subjects:
  model: sentence-transformers/all-MiniLM-L6-v2  # Matches a subject that is not in the tree.

split:
  by: construct  # construct, question or subject: a group never straddles two splits.
  folds: 7  # Validation is one fold.
  fold: 0
  tune_share: 0.1  # Weights are fitted on this share of the questions.
  full_fit: false  # true trains on the validation fold too, and reports on tune.
  seed: 0

# ---- The teacher: text that language models write ----

llm:
  store: .replies/replies.sqlite  # Every reply is kept here, and never asked for twice.
  engines:  # Add an entry for each further server.
    transformers:
      kind: transformers
      batch_size: 16
    vllm:
      kind: vllm
      tensor_parallel: 1
      data_parallel: 1
      prefix_caching: true
      options: {}  # Further engine arguments, such as max_model_len.
    openai:
      kind: openai
      base_url: null  # Such as http://localhost:8000/v1. Your questions are sent there.
      key_env: null  # The name of the environment variable that holds the key, if one is needed.
      concurrency: 8
      retries: 6
      timeout: 120  # Seconds.
      max_requests: 10000  # Caps for one run of one stage.
      max_tokens: 10000000

roles:
  explainer:  # Explains misconceptions.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers
    temperature: 0.3
    top_p: 0.9
    max_tokens: 128
  reasoner:  # Writes rationales. Its model may be a student: models/reasoners/NAME.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers
    temperature: 0.7
    top_p: 0.9
    max_tokens: 96
  writer:  # Writes questions and names their constructs.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers
    temperature: 0.7
    top_p: 0.9
    max_tokens: 160
  solver:  # Answers them, correctly and under the misconception.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers
    temperature: 0
    top_p: 1
    max_tokens: 64
  judge:  # Scores them.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers
    temperature: 0
    top_p: 1
    max_tokens: 128

# Imported teacher files come first. A limit caps the gaps filled: 0 is off, null is all.
explanations:
  limit: 6
rationales:
  limit: 4  # Applies to the training rows and to the other rows separately.

reasoners: {}  # Students that learn to write rationales: see the teacher docs.

judging:
  mode: labels  # labels: the scale times the probability of Yes. reasoned: a written score.
  scale: 5  # Scores run from 0 to this.
  threshold: 1  # A row is accepted above this score.
judge_check:
  rows: 16  # Real rows on which the judge is measured.

curation:
  near_copy: 0.8  # A question this alike in wording to a held-out one is dropped.
  merge_model: sentence-transformers/all-MiniLM-L6-v2  # Compares invented misconceptions.
  merge_match: 0.995  # From this cosine up, an invented misconception is a known one.
  merge_drop: 0.95  # From this one up to merge_match, it is dropped.

imported:
  judge: true  # Whether the rows of teacher/synthetic.csv also face the judge.

clusters: {}  # For the grouped strategy: see the teacher docs.

generations:
  generation1:
    after: imported  # The set before this one.
    strategy: random  # random, shared, harder, unseen or grouped.
    clusters: null  # For grouped: an entry of `clusters`.
    targets: 6  # Misconceptions, or clusters, to write for: 0 is off, null is all.
    questions: 2  # For each target.
    examples: 3  # In each prompt.
    rationales: false  # Whether the reasoner also explains the accepted rows.
    seed: 1
  generation2:
    after: generation1
    strategy: shared
    clusters: null
    targets: 6
    questions: 2
    examples: 3
    rationales: false
    seed: 2
  generation3:
    after: generation2
    strategy: harder
    clusters: null
    targets: 6
    questions: 2
    examples: 2
    rationales: false
    seed: 3

# ---- Retrieval: search the whole bank ----

retrievers:
  dense:
    model: sentence-transformers/all-MiniLM-L6-v2
    pooling: mean  # mean, or last for a decoder.
    query:
      subjects: own  # none, own, or parents as well.
      rationale: short  # none, short or long.
      latex: plain  # plain rewrites LaTeX as plain maths; keep leaves it.
    query_prefix: ''  # Some models expect an instruction here.
    query_tokens: 192  # The rationale is shortened first, then the question; never the answers.
    conclusion_weight: 0.75  # Adds the end of the long rationale to the query's vector.
    late_interaction: 0.4  # The share of the score that matches token by token. 0 is off.
    label_prefix: ''
    label_tokens: 96
    explanation: averaged  # none; appended to the name; or embedded apart and averaged with it.
    loss: contrastive  # contrastive or arcface.
    scale: 20  # One over the temperature.
    margin: 0.3  # ArcFace's, in radians.
    gradient_cache: false  # true fits a batch of any size in the memory of batch_tokens.
    cases: 1  # Cases from each explanation that serve as extra queries in each epoch.
    rationale_dropout: 0.25  # The share of training queries shown without a rationale.
    synthetic:
      through: generation3  # The last set that this model waits for.
      sets: [imported, generation1, generation2, generation3]  # Those it trains on.
      ratio: 1.0  # At most this many synthetic rows per real row in each epoch.
    pretrain_epochs: 0  # First passes over those sets, with the rows that the judge rejected.
    training:
      method: full  # full, lora or qlora.
      lora_rank: 64
      lora_alpha: 128
      learning_rate: 1.5e-4
      epochs: 2
      batch_size: 64
      dropout: false  # Whether the model's own dropout is on.
      seed: 0

lexical:
  tfidf:
    units: words  # words or characters.
    query:
      subjects: own
      rationale: long
      latex: plain
    explanations: true

retrieval:
  depth: 100  # Misconceptions kept for each wrong answer.

ensemble:
  weights: fit  # fit on tune, or one weight for each retriever: {dense: 0.7, tfidf: 0.3}.

# ---- Reranking: reorder the top ----

rerankers:
  listwise:
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    layers: 8  # Keep only the model's first layers, for speed. null keeps all.
    query:
      subjects: parents
      rationale: short
      latex: plain
    query_tokens: 128
    list_sizes: [5, 10, 15, 25]  # Each training list draws its size from these.
    negatives: seen  # seen: only misconceptions that are also some row's label. Or all.
    rationale_dropout: 0.25
    max_lists: 96  # In each epoch. null is one for every row.
    synthetic:
      through: generation3
      sets: [imported, generation1, generation2, generation3]
      ratio: 1.0
    training:
      method: lora
      lora_rank: 16
      lora_alpha: 32
      learning_rate: 5.0e-4
      epochs: 1
      batch_size: 8
      dropout: false
      seed: 0

neighbours:  # Rerankers that favour the labels of similar training answers.
  nearest:
    query:
      subjects: own
      rationale: none
      latex: plain
    count_weight: 0.2  # Times the log of a label's number of examples, added to its best cosine.
    baseline: 0.45  # The score of an unseen label. Raise it if most labels will be unseen.

steps:
  examples:
    after: ensemble  # The ranking that this step receives.
    first: 1  # The window of ranks that it reorders.
    last: 50
    models: [nearest]  # From rerankers or neighbours. Their log-probabilities are averaged.
    tta: none  # reverse also shows each list backwards, and averages the two.
    weight: fit  # fit on tune, where it may come out zero; a number; or replace the order.
  lower:
    after: examples
    first: 8
    last: 17
    models: [listwise]
    tta: none
    weight: fit
  top:
    after: lower
    first: 1
    last: 10
    models: [listwise]
    tta: reverse
    weight: fit
