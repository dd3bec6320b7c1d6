# PPO: the Unitree H1 stands through pushes
agent: ppo
env: h1
total_steps: 4e6
num_envs: 128
num_steps: 32
num_epochs: 4
num_minibatches: 4
hidden_sizes: [128, 128]
activation: relu
initial_std: 0.2
learning_rate: 1e-3
max_grad_norm: 1
gamma: 0.99
entropy_coef: 0
mirror_coef: 30
mirror_augmentation: true
