total_steps: 2e7
eval_episodes: 1024
num_envs: 1024
num_updates: 16
batch_size: 1024
replay_size: 200_000
warmup_steps: 20_000
epsilon_steps: 160_000
