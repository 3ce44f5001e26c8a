# Each `config` holds the shape as the model's config.json names it. A config.json on disk takes precedence.
version: 1
models:
  Qwen/Qwen3-8B-Base:
    parameters: 8190735360
    config: {model_type: qwen3, num_hidden_layers: 36, hidden_size: 4096, num_attention_heads: 32,
      num_key_value_heads: 8, head_dim: 128, intermediate_size: 12288, vocab_size: 151936,
      tie_word_embeddings: false, max_position_embeddings: 32768, rope_theta: 1000000, rms_norm_eps: 1e-6}
