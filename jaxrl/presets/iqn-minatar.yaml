# Munchausen IQN for MinAtar (Breakout unless --env is given)
agent: iqn
env: Breakout-MinAtar
total_steps: 2_500_000
eval_episodes: 32

normalize_observations: false
conv_channels: [32]
conv_sizes: [3]
conv_strides: [1]
hidden_sizes: [128]
dueling: true
munchausen: true
num_action_quantiles: 4

num_envs: 32
num_updates: 1
replay_size: 200_000
warmup_steps: 10_000
n_step: 3
epsilon_steps: 200_000
epsilon_end: 0.03
learning_rate: 7e-4
adam_epsilon: 1e-4
target_rate: 0.02
