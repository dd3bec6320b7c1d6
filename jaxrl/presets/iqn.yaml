# IQN for vector observations (CartPole-v1 unless --env is given)
agent: iqn
env: CartPole-v1
total_steps: 300_000
replay_size: 300_000
# A good policy seldom fails, and uniform draws let it forget where it did.
prioritized: true
num_updates: 2
n_step: 5
dueling: true
num_action_quantiles: 8
