# The cpu preset's model, trained also on questions that a strong model writes, then two passes by
# that model. Name yours in roles.ranker.
extends: cpu
roles:
  ranker: {model: gpt-5, engine: batch}
  writer: &strong {same_as: ranker, temperature: null, top_p: null, max_tokens: 32000}
  solver: *strong
  judge: *strong
writing: {per_request: 40}
judging: {mode: reasoned, scale: 10, threshold: 5, per_request: 120}
generations:
  generation1: {like: generations.generation1, targets: null, questions: 1, examples: 1}
  generation2: {like: generations.generation2, targets: null, questions: 1, examples: 2}
  generation3: {like: generations.generation3, targets: null, questions: 1, examples: 2}
retrievers:
  dense:
    synthetic: &written {through: generation3, sets: [imported, generation1, generation2, generation3]}
rerankers:
  matching: {synthetic: *written}
steps:
  search: {after: examples, last: 100, ask: {whole_bank: true}}
  settle: {after: search, last: 8, ask: {examples: 3, picks: 6, questions: 15}}
evaluation: {without_rationales: only}
