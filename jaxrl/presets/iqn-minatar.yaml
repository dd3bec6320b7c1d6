# Munchausen IQN for MinAtar (Breakout unless --env is given)
agent: iqn
env: Breakout-MinAtar
total_steps: 3_000_000
eval_episodes: 32

normalize_observations: false
hidden_sizes: [128]
head_size: 64
dueling: true
munchausen: true
num_action_quantiles: 4

num_envs: 32
num_updates: 1
batch_size: 64
replay_size: 200_000
warmup_steps: 10_000
n_step: 3
prioritized: true
epsilon_steps: 200_000
epsilon_end: 0.05
learning_rate: 1e-3
adam_epsilon: 1e-4
target_rate: 0.01
