# IQN for vector observations (CartPole-v1 unless --env is given)
agent: iqn
env: CartPole-v1
total_steps: 150_000
n_step: 3
num_action_quantiles: 8
