# The network is too small to gain from bfloat16.
total_steps: 1e7
eval_episodes: 128
num_envs: 2048
num_steps: 32
num_minibatches: 8
learning_rate: 2e-3
