# This project's settings. Edit them and run `dvc repro`, or try `dvc exp run -S key=value`.
# A key that you leave out takes its default. `whywrong preset NAME` rewrites this file.
# A model is a Hugging Face id, id@revision, or a folder.

data:
  folder: data/sample  # Holds train.csv and misconception_mapping.csv.
  columns: {}  # Your headings for our columns, where they are not understood: {QuestionText: Wording}.

runtime:
  dtype: auto  # float32, bfloat16, or auto: bfloat16 where the hardware has it.
  batch_tokens: 1024  # Tokens in one pass through a retriever or reranker. Raise it on a GPU.

trainer:
  processes: 1  # On each machine, one to a GPU. Several share each batch.
  machines: 1
  address: "127.0.0.1:29500"  # Of the first machine.
  strategy: ddp  # ddp, or fsdp for a model that does not fit on one GPU.
  gradient_checkpointing: false  # true trades a third more time for far less memory.
  checkpoint_minutes: 5  # A killed training stage loses at most this much.

# How the graph runs rerankers, and retrievers that pool their last token.
inference:
  engine: transformers  # transformers, vllm, or auto: vllm where it is installed.
  tensor_parallel: 1  # The GPUs that vLLM splits one copy of the model over.
  data_parallel: 1  # The copies that vLLM runs.
  prefix_caching: true
  options: {}  # Further arguments for vLLM's engine, such as max_model_len.

preflight:
  memory: true  # Stop at once if a model cannot fit on this machine.

subjects:
  model: sentence-transformers/all-MiniLM-L6-v2  # Matches a subject that is not in the tree.

split:
  by: construct  # construct, question or subject: a group never straddles two splits.
  folds: 7  # Validation is one fold.
  fold: 0
  tune_share: 0.1  # Weights are fitted on this share of the questions.
  full_fit: false  # true trains on the validation fold too, and reports on tune.
  cross_validate_below: 0  # With fewer tune rows than this, cross-validate on all labelled rows. 0 never does.
  inner_folds: 4  # The folds of that cross-validation. Each costs one more training of every model.
  seed: 0

# ---- The teacher: text that language models write ----

llm:
  store: ".replies/replies.sqlite"  # Every reply is kept here, and never asked for twice.
  # Add an entry for each further server.
  engines:
    transformers:
      kind: transformers
      batch_size: 16
    vllm:
      kind: vllm
      tensor_parallel: 1  # The GPUs that vLLM splits one copy of the model over.
      data_parallel: 1  # The copies that vLLM runs.
      prefix_caching: true
      options: {}  # Further arguments for vLLM's engine, such as max_model_len.
    openai:
      kind: openai
      base_url: null  # Such as http://localhost:8000/v1. Your questions are sent there.
      key_env: null  # The name of the environment variable that holds the key, if one is needed.
      concurrency: 8
      retries: 6
      timeout: 600  # Seconds.
      max_requests: 10000  # This and max_tokens cap one run of one stage.
      max_tokens: 10000000
    batch:
      kind: batch
      base_url: null
      key_env: null
      concurrency: 8
      retries: 6
      timeout: 600
      max_requests: 10000
      max_tokens: 10000000
      folder: ".replies/batch"  # Requests are written here, and replies read from here, in OpenAI's Batch format.
      submit: false  # true uploads them to base_url and collects the replies. false sends nothing.

roles:
  explainer:  # Explains misconceptions.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers  # An entry of llm.engines, or auto: vllm where it is installed.
    temperature: 0.3  # null leaves it to the server.
    top_p: 0.9
    max_tokens: 128  # In one reply.
    reasoning: null  # How long a served model may think: none, minimal, low, medium or high. null leaves it.
  reasoner:  # Writes rationales. Its model may be a student: models/reasoners/NAME.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers
    temperature: 0.7
    top_p: 0.9
    max_tokens: 96
    reasoning: null
  writer:  # Writes questions and names their constructs.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers
    temperature: 0.7
    top_p: 0.9
    max_tokens: 160
    reasoning: null
  solver:  # Answers them.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers
    temperature: 0
    top_p: 1
    max_tokens: 64
    reasoning: null
  judge:  # Scores them.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers
    temperature: 0
    top_p: 1
    max_tokens: 128
    reasoning: null
  ranker:  # Ranks misconceptions in the steps that have `ask`.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    engine: transformers
    temperature: null
    top_p: null
    max_tokens: 16000
    reasoning: null
    context: null  # Tokens that the model can hold. null is 128000, or a local model's own limit.

# The files in the data's teacher folder come first. These two fill their gaps.
explanations:
  limit: 6  # How many missing ones to write: 0 is off, and null is all.

rationales:
  limit: 4  # Likewise. It applies to the training rows and to the other rows separately.
  others: []  # Further models, which each add a rationale for queries that show `all`.

# Students that learn to write rationales.
reasoners: {}

# How every generation of synthetic questions is written, solved and judged.
writing:
  limit: null  # Caps the `targets` of every generation: 0 turns them all off, and null is no cap.
  seed: 1  # Draws the targets under a cap, which are the same in every generation.
  per_request: null  # Whole questions, with their answers, in one request. null asks for one bare question.
  wrong_answers: 3  # Labelled ones in a whole question, at most.
  related: 8  # The nearest misconceptions that are listed with each target, for its other wrong answers.

solving:
  per_request: 80  # Whole questions in one request. A bare question is solved alone.

judging:
  mode: labels  # labels: the scale times the probability of Yes. reasoned: a written score.
  scale: 5  # Scores run from 0 to this.
  threshold: 1  # A row is accepted above this score.
  per_request: null  # Wrong answers in one request, for a strong model. null shows one, after worked examples.

judge_check:
  rows: 16  # Real rows on which the judge is measured.

curation:
  near_copy: 0.8  # A question this alike in wording to a held-out one is dropped.
  merge_model: sentence-transformers/all-MiniLM-L6-v2  # Compares invented misconceptions.
  merge_match: 0.995  # From this cosine up, an invented misconception is a known one.
  merge_drop: 0.95  # From this one up to merge_match, it is dropped.

imported:
  judge: true  # Whether the rows of teacher/synthetic.csv also face the judge.

# For the grouped strategy: misconceptions that the retriever of the same name confuses.
clusters: {}

# Rounds of synthetic questions.
generations:
  generation1:
    after: imported  # The set before this one.
    strategy: random  # random, shared, harder, unseen or grouped.
    clusters: null  # For grouped: an entry of `clusters`.
    targets: 6  # Misconceptions, or clusters, to write for: 0 is off, and null is all.
    questions: 2  # For each target.
    examples: 3  # Shown for each target.
    rationales: false  # Whether the reasoner also explains the accepted rows.
    seed: 1  # Draws the examples.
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

# Dense retrievers, which compare embeddings.
retrievers:
  dense:
    model: sentence-transformers/all-MiniLM-L6-v2
    pooling: mean  # mean, first, max, or last for a decoder. The model's own configuration comes first.
    answer_apart: false  # With mean pooling, true makes the wrong answer half of the query's vector.
    query:
      subjects: own  # none, own, or parents as well.
      rationale: short  # none, short, long or all.
      latex: plain  # plain rewrites LaTeX as plain maths; keep leaves it.
      contrast: false  # true adds words for how the wrong answer differs from the right one.
    query_prefix: ""  # Empty takes the model's own, if its configuration states one.
    query_tokens: 192  # The rationale is shortened first, then the question; never the answers.
    conclusion_weight: 0.75  # Adds the end of the long rationale to the query's vector. Changing it retrains nothing.
    late_interaction: 0.5  # The share of the score that matches token by token. 0 is off.
    label_prefix: ""
    label_tokens: 96
    explanation: averaged  # none; appended to the name; or embedded apart and averaged with it.
    layers: null  # Keep only the model's first layers, for speed. null keeps all.
    frozen_layers: 0  # Train neither the embeddings nor this many first layers.
    loss: contrastive  # contrastive or arcface.
    scale: 24  # One over the temperature.
    margin: 0.3  # ArcFace's, in radians.
    gradient_cache: false  # true fits a batch of any size in the memory of batch_tokens.
    candidates: random  # random, or whose ranking to mine negatives from: a retriever or a panel.
    negative_count: 0  # For each row, beside the other rows' labels.
    negatives: seen  # seen: only misconceptions that are also some row's label. Or all.
    negative_depth: null  # Draw them from this many top ranks. null takes the hardest.
    distillation: 0  # The share of the loss that follows a panel's scores.
    cases: 1  # Cases from each explanation that serve as extra queries in each epoch.
    related_questions: 0  # 1 batches a question's wrong answers together. More batches that many similar questions.
    rationale_dropout: 0.25  # The share of training queries shown without a rationale.
    folds: null  # {count: 4, held_out: [0, 1]} trains without each of two folds, and averages.
    synthetic:
      through: generation3  # The last set of synthetic questions that this model waits for.
      sets: [imported, generation1, generation2, generation3]  # Those that it trains on. null is all up to that one.
      ratio: 1  # At most this many synthetic rows per real row in each epoch.
    pretrain_epochs: 0  # First passes over those sets, with the rows that the judge rejected.
    training:
      method: full  # full, lora or qlora.
      lora_rank: 64
      lora_alpha: 128
      learning_rate: 0.00015
      learning_rate_b: null  # For LoRA's B matrices, if theirs differs.
      epochs: 2
      batch_size: 64
      dropout: false  # Whether the model's own dropout is on.
      seed: 0

# Lexical retrievers, which compare words.
lexical:
  tfidf:
    units: words  # words or characters.
    query:
      subjects: own  # none, own, or parents as well.
      rationale: long  # none, short, long or all.
      latex: plain  # plain rewrites LaTeX as plain maths; keep leaves it.
      contrast: false  # true adds words for how the wrong answer differs from the right one.
    explanations: true  # Whether a misconception's explanation is searched as well as its name.
    examples: 0  # The share of a misconception's vector that comes from the training rows that carry it.

retrieval:
  depth: 100  # Misconceptions kept for each wrong answer.
  mine: true  # Also rank the training rows, which models that mine negatives need.

ensemble:
  weights: fit  # fit on tune, or one weight for each retriever: {dense: 0.7, tfidf: 0.3}.
  untrained: null  # Weights of retrievers that learn nothing: the model that training has to beat.

# ---- Reranking: reorder the top ----

# Pointwise rerankers that only teach others.
teachers: {}

# Teachers that score the training rows' candidates together.
panels: {}

# Rerankers that are trained.
rerankers:
  listwise:
    kind: listwise  # listwise or pointwise, which are language models, or matching, which compares examples.
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    candidates: ensemble  # Whose ranking gives the negatives: ensemble, a retriever or a panel.
    synthetic:
      through: generation3  # The last set of synthetic questions that this model waits for.
      sets: [imported, generation1, generation2, generation3]  # Those that it trains on. null is all up to that one.
      ratio: 1  # At most this many synthetic rows per real row in each epoch.
    query:
      subjects: parents  # none, own, or parents as well.
      rationale: short  # none, short, long or all.
      latex: plain  # plain rewrites LaTeX as plain maths; keep leaves it.
      contrast: false  # true adds words for how the wrong answer differs from the right one.
    query_tokens: 128  # The rationale is shortened first, then the question; never the answers or options.
    demonstrations: 0  # Training answers shown beside each candidate.
    demonstration_tokens: 64
    layers: 8  # Keep only the model's first layers, for speed. null keeps all.
    list_sizes: [5, 10, 15, 25]  # Each training list draws its size from these.
    negatives: seen  # seen: only misconceptions that are also some row's label. Or all.
    negative_depth: null  # Draw them from this many top ranks. null takes the hardest.
    loss: group  # group: cross-entropy over the list. independent: Yes or No for each.
    distillation: 0  # The share of the loss that follows a panel's scores.
    rationale_dropout: 0.25  # The share of training queries shown without a rationale.
    max_lists: 96  # In each epoch. null is one for every row.
    folds: null  # {count: 4, held_out: [0, 1]} trains without each of two folds, and averages.
    training:
      method: lora  # full, lora or qlora.
      lora_rank: 16
      lora_alpha: 32
      learning_rate: 0.0005
      learning_rate_b: null  # For LoRA's B matrices, if theirs differs.
      epochs: 1
      batch_size: 8
      dropout: false  # Whether the model's own dropout is on.
      seed: 0
  matching:
    kind: matching
    candidates: random  # Always random: it finds its own negatives.
    synthetic:
      through: generation3
      sets: [imported, generation1, generation2, generation3]
      ratio: 0
    networks: 3  # Trained from different seeds. Their scores are averaged.
    list_size: 100  # The candidates of each training row: those with the most similar examples and names.
    max_lists: 6000  # null is one for every row.
    example_dropout: 0.1  # The share of candidates shown without their examples, as a new misconception would be.
    epochs: 6
    learning_rate: 0.01
    seed: 0

# Rerankers in 4 bits.
quantized:
  listwise4:
    model: listwise  # An entry of rerankers.
    format: auto_round  # auto_round or awq.
    group_size: 64  # 32, 64 or 128. It must divide the model's hidden size.
    gpus: 1  # That vLLM will split it over. The MLP is padded so that each gets whole groups.
    iterations: 16  # Of tuning, for each layer. 0 rounds to the nearest value.
    samples: 32  # Training prompts to calibrate on.
    batch_size: 2

# Scores each of them and its source alone, on tune.
quantization_check:
  rows: 24  # null is all.
  depth: 10  # The top ranks that each model reorders.

# Rerankers that favour the labels of similar training answers.
neighbours:
  nearest:
    query:
      subjects: own  # none, own, or parents as well.
      rationale: none  # none, short, long or all.
      latex: plain  # plain rewrites LaTeX as plain maths; keep leaves it.
      contrast: false  # true adds words for how the wrong answer differs from the right one.
    count_weight: 0.2  # Times the log of a label's number of examples, added to its best cosine.
    baseline: 0.45  # The score of an unseen label. Raise it if most labels will be unseen.

# Each step reorders a window of the ranking before it.
steps:
  examples:
    after: ensemble  # The ranking that this step receives.
    first: 1  # The window of ranks that it reorders runs from first to last.
    last: 50
    pick: null  # {top: 32, margin: 1.2, unseen: 15} scores only that part of the window.
    models: [matching]  # From rerankers, quantized or neighbours. Their log-probabilities are averaged.
    ask: null  # In place of models: {} asks roles.ranker, and {whole_bank: true} shows it the whole bank.
    tta: none  # reverse, rotate or shuffle shows each list in further orders, and averages them.
    orders: 4  # For rotate and shuffle.
    weight: fit  # fit both this and the incoming score's on tune; a number; or replace the order.
  lower:
    after: examples
    first: 8
    last: 17
    pick: null
    models: [listwise4]
    ask: null
    tta: none
    orders: 4
    weight: fit
  top:
    after: lower
    first: 1
    last: 10
    pick: null
    models: [listwise4]
    ask: null
    tta: reverse
    orders: 4
    weight: fit

# ---- Results ----

calibration:
  unseen_share: tune  # Of labels to come: as on tune, estimated from test, a number, or null for no adjustment.
  seen_factor: 1  # With a null share, multiplies seen labels' probabilities.
  coverage: 0.8  # How often a shortlist should hold the label.

evaluation:
  without_rationales: true  # true also ranks each held-out row without its rationale. only ranks it in no other way.
