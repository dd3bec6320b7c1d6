# Double, dueling DQN for vector observations (CartPole-v1 unless --env is given)
agent: dqn
env: CartPole-v1
total_steps: 200_000
n_step: 3
dueling: true
