# Teaches the shipped agent a few problems. Paths start at the current folder.
agent:
  init_from: pretrained/codegen # Leave it out to start from nothing.
  hidden_dim: 256
  learning_rate: 1e-4
  gamma: 0.9
  epsilon_start: 0.3
training:
  num_episodes: 1000
  log_dir: experiments/logs
  checkpoint_dir: experiments/models
reward:
  type: code_quality
evaluation:
  render: true
data:
  problems_file: experiments/problems/train.json # Leave it out to train on generated problems.
  eval_problems_file: experiments/problems/eval.json
seed: 42
