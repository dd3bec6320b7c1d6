# PPO for continuous control (brax/ant unless --env is given)
agent: ppo
env: brax/ant
total_steps: 2e6
num_envs: 64
num_steps: 32
num_epochs: 5
num_minibatches: 8
hidden_sizes: [64, 64]
initial_std: 0.4
learning_rate: 1e-3
max_grad_norm: 1
gamma: 0.99
entropy_coef: 0
