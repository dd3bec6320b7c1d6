# The network is too small to gain from bfloat16.
total_steps: 2e7
eval_episodes: 128
num_envs: 1024
num_minibatches: 16
