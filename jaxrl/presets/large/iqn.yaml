# The network is too small to gain from bfloat16.
total_steps: 4e6
eval_episodes: 128
num_envs: 1024
num_steps: 8
num_updates: 32
batch_size: 512
replay_size: 4e6
prioritized: false
warmup_steps: 20_000
epsilon_steps: 400_000
