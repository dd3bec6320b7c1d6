# IQN for vector observations (CartPole-v1 unless --env is given)
agent: iqn
env: CartPole-v1
total_steps: 150_000
num_updates: 2
n_step: 5
dueling: true
num_action_quantiles: 8
