<!--
  Unitree G1, with 29 joints. Masses, inertias, joint frames, limits, the four points of each sole
  and the pose of the arms are those that Unitree Robotics publishes in MuJoCo Menagerie
  (unitree_g1/g1.xml); see g1.LICENSE.
  The other shapes are our own. Only those of class "solid" collide, and they are not drawn.
-->
<mujoco model="g1">
  <compiler angle="radian"/>

  <default>
    <joint armature="0.01" frictionloss="0.3"/>
    <geom contype="0" conaffinity="0" group="1"/>
    <default class="shell">
      <geom rgba="0.74 0.75 0.77 1"/>
    </default>
    <default class="motor">
      <geom rgba="0.18 0.19 0.21 1"/>
    </default>
    <default class="trim">
      <geom rgba="0.2 0.7 1 1"/>
    </default>
    <default class="solid">
      <geom contype="1" conaffinity="1" group="3"/>
    </default>
  </default>

  <worldbody>
    <body name="pelvis" pos="0 0 0.793">
      <freejoint/>
      <inertial mass="3.813" pos="0 0 -0.07605" fullinertia="0.010549 0.0093089 0.0079184 0 2.1e-06 0"/>
      <geom class="motor" type="ellipsoid" pos="0 0 -0.07" size="0.07 0.075 0.075"/>
      <body name="left_hip_pitch_link" pos="0 0.064452 -0.1027">
        <joint name="left_hip_pitch_joint" axis="0 1 0" range="-2.5307 2.8798" actuatorfrcrange="-88 88"/>
        <inertial mass="1.35" pos="0.002741 0.047791 -0.02606" fullinertia="0.001811 0.0014193 0.0012812 3.68001e-05 -3.44002e-05 0.000171"/>
        <geom class="motor" type="cylinder" fromto="0 0 0 0 0.075 0" size="0.045"/>
        <body name="left_hip_roll_link" pos="0 0.052 -0.030465" quat="0.996179 0 -0.0873386 0">
          <joint name="left_hip_roll_joint" axis="1 0 0" range="-0.5236 2.9671" actuatorfrcrange="-139 139"/>
          <inertial mass="1.52" pos="0.029812 -0.001045 -0.087934" fullinertia="0.0023773 0.0024123 0.0016595 -3.80017e-06 -0.0003908 1.84e-05"/>
          <geom class="shell" type="capsule" fromto="0.02 0 0 0.025 0 -0.1" size="0.048"/>
          <body name="left_hip_yaw_link" pos="0.025001 0 -0.12412">
            <joint name="left_hip_yaw_joint" axis="0 0 1" range="-2.7576 2.7576" actuatorfrcrange="-88 88"/>
            <inertial mass="1.702" pos="-0.057709 -0.010981 -0.15078" fullinertia="0.0057774 0.0076124 0.003149 -0.000541101 -0.0023948 -0.000707202"/>
            <geom class="shell" type="capsule" fromto="-0.005 0 -0.02 -0.062 0 -0.15" size="0.048"/>
            <geom class="solid" type="capsule" fromto="-0.005 0 -0.02 -0.068 0 -0.16" size="0.052"/>
            <body name="left_knee_link" pos="-0.078273 0.0021489 -0.17734" quat="0.996179 0 0.0873386 0">
              <joint name="left_knee_joint" axis="0 1 0" range="-0.087267 2.8798" actuatorfrcrange="-139 139"/>
              <inertial mass="1.932" pos="0.005457 0.003964 -0.12074" fullinertia="0.011329 0.011277 0.0015168 4.81665e-05 -4.48975e-05 -0.0007146"/>
              <geom class="motor" type="cylinder" fromto="0 -0.045 0 0 0.045 0" size="0.042"/>
              <geom class="shell" type="ellipsoid" pos="0.004 0 -0.11" size="0.048 0.042 0.12"/>
              <geom class="shell" type="capsule" fromto="0 0 -0.15 0 0 -0.28" size="0.024"/>
              <geom class="solid" type="capsule" fromto="0.005 0 -0.02 0.005 0 -0.16" size="0.044"/>
              <geom class="solid" type="capsule" fromto="0 0 -0.19 0 0 -0.28" size="0.03"/>
              <body name="left_ankle_pitch_link" pos="0 -9.4445e-05 -0.30001">
                <joint name="left_ankle_pitch_joint" axis="0 1 0" range="-0.87267 0.5236" actuatorfrcrange="-50 50"/>
                <inertial mass="0.074" pos="-0.007269 0 0.011137" fullinertia="8.4e-06 1.89e-05 1.26e-05 0 -2.89999e-06 0"/>
                <body name="left_ankle_roll_link" pos="0 0 -0.017558">
                  <joint name="left_ankle_roll_joint" axis="1 0 0" range="-0.2618 0.2618" actuatorfrcrange="-50 50"/>
                  <inertial mass="0.608" pos="0.026505 0 -0.016425" fullinertia="0.0002231 0.0016161 0.0016667 2e-07 8.9101e-05 -1.00002e-07"/>
                  <geom class="motor" type="box" pos="0.035 0 -0.027" size="0.098 0.035 0.007"/>
                  <geom class="motor" type="ellipsoid" pos="0.025 0 -0.015" size="0.08 0.032 0.02"/>
                  <geom class="solid" type="capsule" fromto="-0.03 0 0.012 0.1 0 0.012" size="0.036"/>
                  <geom class="solid" type="sphere" pos="-0.05 0.025 -0.03" size="0.005"/>
                  <geom class="solid" type="sphere" pos="-0.05 -0.025 -0.03" size="0.005"/>
                  <geom class="solid" type="sphere" pos="0.12 0.03 -0.03" size="0.005"/>
                  <geom class="solid" type="sphere" pos="0.12 -0.03 -0.03" size="0.005"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="right_hip_pitch_link" pos="0 -0.064452 -0.1027">
        <joint name="right_hip_pitch_joint" axis="0 1 0" range="-2.5307 2.8798" actuatorfrcrange="-88 88"/>
        <inertial mass="1.35" pos="0.002741 -0.047791 -0.02606" fullinertia="0.001811 0.0014193 0.0012812 -3.68001e-05 -3.44002e-05 -0.000171"/>
        <geom class="motor" type="cylinder" fromto="0 0 0 0 -0.075 0" size="0.045"/>
        <body name="right_hip_roll_link" pos="0 -0.052 -0.030465" quat="0.996179 0 -0.0873386 0">
          <joint name="right_hip_roll_joint" axis="1 0 0" range="-2.9671 0.5236" actuatorfrcrange="-139 139"/>
          <inertial mass="1.52" pos="0.029812 0.001045 -0.087934" fullinertia="0.0023773 0.0024123 0.0016595 3.80017e-06 -0.0003908 -1.84e-05"/>
          <geom class="shell" type="capsule" fromto="0.02 0 0 0.025 0 -0.1" size="0.048"/>
          <body name="right_hip_yaw_link" pos="0.025001 0 -0.12412">
            <joint name="right_hip_yaw_joint" axis="0 0 1" range="-2.7576 2.7576" actuatorfrcrange="-88 88"/>
            <inertial mass="1.702" pos="-0.057709 0.010981 -0.15078" fullinertia="0.0057774 0.0076124 0.003149 0.000541101 -0.0023948 0.000707202"/>
            <geom class="shell" type="capsule" fromto="-0.005 0 -0.02 -0.062 0 -0.15" size="0.048"/>
            <geom class="solid" type="capsule" fromto="-0.005 0 -0.02 -0.068 0 -0.16" size="0.052"/>
            <body name="right_knee_link" pos="-0.078273 -0.0021489 -0.17734" quat="0.996179 0 0.0873386 0">
              <joint name="right_knee_joint" axis="0 1 0" range="-0.087267 2.8798" actuatorfrcrange="-139 139"/>
              <inertial mass="1.932" pos="0.005457 -0.003964 -0.12074" fullinertia="0.011329 0.011277 0.0015168 -4.8239e-05 4.48973e-05 0.000714601"/>
              <geom class="motor" type="cylinder" fromto="0 0.045 0 0 -0.045 0" size="0.042"/>
              <geom class="shell" type="ellipsoid" pos="0.004 0 -0.11" size="0.048 0.042 0.12"/>
              <geom class="shell" type="capsule" fromto="0 0 -0.15 0 0 -0.28" size="0.024"/>
              <geom class="solid" type="capsule" fromto="0.005 0 -0.02 0.005 0 -0.16" size="0.044"/>
              <geom class="solid" type="capsule" fromto="0 0 -0.19 0 0 -0.28" size="0.03"/>
              <body name="right_ankle_pitch_link" pos="0 9.4445e-05 -0.30001">
                <joint name="right_ankle_pitch_joint" axis="0 1 0" range="-0.87267 0.5236" actuatorfrcrange="-50 50"/>
                <inertial mass="0.074" pos="-0.007269 0 0.011137" fullinertia="8.4e-06 1.89e-05 1.26e-05 0 -2.89999e-06 0"/>
                <body name="right_ankle_roll_link" pos="0 0 -0.017558">
                  <joint name="right_ankle_roll_joint" axis="1 0 0" range="-0.2618 0.2618" actuatorfrcrange="-50 50"/>
                  <inertial mass="0.608" pos="0.026505 0 -0.016425" fullinertia="0.0002231 0.0016161 0.0016667 -2e-07 8.9101e-05 1.00002e-07"/>
                  <geom class="motor" type="box" pos="0.035 0 -0.027" size="0.098 0.035 0.007"/>
                  <geom class="motor" type="ellipsoid" pos="0.025 0 -0.015" size="0.08 0.032 0.02"/>
                  <geom class="solid" type="capsule" fromto="-0.03 0 0.012 0.1 0 0.012" size="0.036"/>
                  <geom class="solid" type="sphere" pos="-0.05 0.025 -0.03" size="0.005"/>
                  <geom class="solid" type="sphere" pos="-0.05 -0.025 -0.03" size="0.005"/>
                  <geom class="solid" type="sphere" pos="0.12 0.03 -0.03" size="0.005"/>
                  <geom class="solid" type="sphere" pos="0.12 -0.03 -0.03" size="0.005"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="waist_yaw_link" pos="0 0 0">
        <joint name="waist_yaw_joint" axis="0 0 1" range="-2.618 2.618" actuatorfrcrange="-88 88"/>
        <inertial mass="0.214" pos="0.003494 0.000233 0.018034" fullinertia="0.00010673 0.00010422 0.0001625 2.70281e-06 -7.63112e-06 -2.00998e-07"/>
        <geom class="motor" type="cylinder" fromto="0 0 0 0 0 0.07" size="0.045"/>
        <body name="waist_roll_link" pos="-0.0039635 0 0.044">
          <joint name="waist_roll_joint" axis="1 0 0" range="-0.52 0.52" actuatorfrcrange="-50 50"/>
          <inertial mass="0.086" pos="0 2.3e-05 0" fullinertia="7.079e-06 6.339e-06 8.245e-06 0 0 0"/>
          <body name="torso_link" pos="0 0 0">
            <joint name="waist_pitch_joint" axis="0 1 0" range="-0.52 0.52" actuatorfrcrange="-50 50"/>
            <inertial mass="7.818" pos="0.00203158 0.000339683 0.184568" fullinertia="0.121698 0.109825 0.027522 3.11093e-05 -0.00374229 -1.55074e-05"/>
            <geom class="shell" type="ellipsoid" pos="0.005 0 0.165" size="0.078 0.108 0.145"/>
            <geom class="motor" type="cylinder" fromto="0 0 0.28 0 0 0.36" size="0.025"/>
            <geom class="motor" type="ellipsoid" pos="0.008 0 0.405" size="0.07 0.062 0.075"/>
            <geom class="trim" type="ellipsoid" pos="0.035 0 0.41" size="0.047 0.045 0.05"/>
            <body name="left_shoulder_pitch_link" pos="0.0039563 0.10022 0.24778" quat="0.990264 0.139201 1.38722e-05 -9.86868e-05">
              <joint name="left_shoulder_pitch_joint" axis="0 1 0" range="-3.0892 2.6704" actuatorfrcrange="-25 25"/>
              <inertial mass="0.718" pos="0 0.035892 -0.011628" fullinertia="0.0004291 0.000453 0.000423 -9.20002e-06 6.39978e-06 2.26001e-05"/>
              <geom class="motor" type="cylinder" fromto="0 -0.01 0 0 0.06 -0.01" size="0.034"/>
              <body name="left_shoulder_roll_link" pos="0 0.038 -0.013831" quat="0.990268 -0.139172 0 0">
                <joint name="left_shoulder_roll_joint" axis="1 0 0" range="-1.5882 2.2515" actuatorfrcrange="-25 25"/>
                <inertial mass="0.643" pos="-0.000227 0.00727 -0.063243" fullinertia="0.0006177 0.0006912 0.0003894 -1.00008e-06 8.7e-06 -5.30032e-06"/>
                <geom class="shell" type="capsule" fromto="0 0.004 0 0 0.006 -0.09" size="0.031"/>
                <body name="left_shoulder_yaw_link" pos="0 0.00624 -0.1032">
                  <joint name="left_shoulder_yaw_joint" axis="0 0 1" range="-2.618 2.618" actuatorfrcrange="-25 25"/>
                  <inertial mass="0.734" pos="0.010773 -0.002949 -0.072009" fullinertia="0.000998804 0.0010605 0.0004354 7.89971e-06 0.000141201 -2.85999e-05"/>
                  <geom class="shell" type="capsule" fromto="0 0 0 0.012 0 -0.07" size="0.029"/>
                  <body name="left_elbow_link" pos="0.015783 0 -0.080518">
                    <joint name="left_elbow_joint" axis="0 1 0" range="-1.0472 2.0944" actuatorfrcrange="-25 25"/>
                    <inertial mass="0.6" pos="0.064956 0.004454 -0.010062" fullinertia="0.0002891 0.0004152 0.0004197 6.53002e-05 1.72001e-05 -5.60009e-06"/>
                    <geom class="motor" type="cylinder" fromto="0 -0.028 0 0 0.028 0" size="0.029"/>
                    <geom class="shell" type="capsule" fromto="0.01 0 -0.008 0.1 0 -0.01" size="0.026"/>
                    <body name="left_wrist_roll_link" pos="0.1 0.00188791 -0.01">
                      <joint name="left_wrist_roll_joint" axis="1 0 0" range="-1.97222 1.97222" actuatorfrcrange="-25 25"/>
                      <inertial mass="0.085445" pos="0.0171394 0.000537591 4.8864e-07" fullinertia="4.82154e-05 3.7229e-05 5.48211e-05 -4.24514e-06 5.10751e-09 -1.23121e-09"/>
                      <body name="left_wrist_pitch_link" pos="0.038 0 0">
                        <joint name="left_wrist_pitch_joint" axis="0 1 0" range="-1.61443 1.61443" actuatorfrcrange="-5 5"/>
                        <inertial mass="0.48405" pos="0.0229999 -0.00111685 -0.00111658" fullinertia="0.000165797 0.000429541 0.000429537 -1.2312e-05 1.2317e-05 8.14249e-07"/>
                        <geom class="shell" type="capsule" fromto="-0.02 0 0 0.045 0 0" size="0.024"/>
                        <body name="left_wrist_yaw_link" pos="0.046 0 0">
                          <joint name="left_wrist_yaw_joint" axis="0 0 1" range="-1.61443 1.61443" actuatorfrcrange="-5 5"/>
                          <inertial mass="0.254576" pos="0.0708244 0.000191745 0.00161742" fullinertia="0.000150445 0.000643114 0.000560114 3.76029e-05 -2.95447e-06 3.77545e-06"/>
                          <geom class="motor" type="ellipsoid" pos="0.095 0 0" size="0.065 0.018 0.035"/>
                        </body>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
            <body name="right_shoulder_pitch_link" pos="0.0039563 -0.10021 0.24778" quat="0.990264 -0.139201 1.38722e-05 9.86868e-05">
              <joint name="right_shoulder_pitch_joint" axis="0 1 0" range="-3.0892 2.6704" actuatorfrcrange="-25 25"/>
              <inertial mass="0.718" pos="0 -0.035892 -0.011628" fullinertia="0.0004291 0.000453 0.000423 9.20002e-06 6.39978e-06 -2.26001e-05"/>
              <geom class="motor" type="cylinder" fromto="0 0.01 0 0 -0.06 -0.01" size="0.034"/>
              <body name="right_shoulder_roll_link" pos="0 -0.038 -0.013831" quat="0.990268 0.139172 0 0">
                <joint name="right_shoulder_roll_joint" axis="1 0 0" range="-2.2515 1.5882" actuatorfrcrange="-25 25"/>
                <inertial mass="0.643" pos="-0.000227 -0.00727 -0.063243" fullinertia="0.0006177 0.0006912 0.0003894 1.00008e-06 8.7e-06 5.30032e-06"/>
                <geom class="shell" type="capsule" fromto="0 -0.004 0 0 -0.006 -0.09" size="0.031"/>
                <body name="right_shoulder_yaw_link" pos="0 -0.00624 -0.1032">
                  <joint name="right_shoulder_yaw_joint" axis="0 0 1" range="-2.618 2.618" actuatorfrcrange="-25 25"/>
                  <inertial mass="0.734" pos="0.010773 0.002949 -0.072009" fullinertia="0.000998804 0.0010605 0.0004354 -7.89971e-06 0.000141201 2.85999e-05"/>
                  <geom class="shell" type="capsule" fromto="0 0 0 0.012 0 -0.07" size="0.029"/>
                  <body name="right_elbow_link" pos="0.015783 0 -0.080518">
                    <joint name="right_elbow_joint" axis="0 1 0" range="-1.0472 2.0944" actuatorfrcrange="-25 25"/>
                    <inertial mass="0.6" pos="0.064956 -0.004454 -0.010062" fullinertia="0.0002891 0.0004152 0.0004197 -6.53002e-05 1.72001e-05 5.60009e-06"/>
                    <geom class="motor" type="cylinder" fromto="0 0.028 0 0 -0.028 0" size="0.029"/>
                    <geom class="shell" type="capsule" fromto="0.01 0 -0.008 0.1 0 -0.01" size="0.026"/>
                    <body name="right_wrist_roll_link" pos="0.1 -0.00188791 -0.01">
                      <joint name="right_wrist_roll_joint" axis="1 0 0" range="-1.97222 1.97222" actuatorfrcrange="-25 25"/>
                      <inertial mass="0.085445" pos="0.0171394 -0.000537591 4.8864e-07" fullinertia="4.82154e-05 3.7229e-05 5.48211e-05 4.24514e-06 5.10751e-09 1.23121e-09"/>
                      <body name="right_wrist_pitch_link" pos="0.038 0 0">
                        <joint name="right_wrist_pitch_joint" axis="0 1 0" range="-1.61443 1.61443" actuatorfrcrange="-5 5"/>
                        <inertial mass="0.48405" pos="0.0229999 0.00111685 -0.00111658" fullinertia="0.000165797 0.000429541 0.000429537 1.2312e-05 1.2317e-05 -8.14249e-07"/>
                        <geom class="shell" type="capsule" fromto="-0.02 0 0 0.045 0 0" size="0.024"/>
                        <body name="right_wrist_yaw_link" pos="0.046 0 0">
                          <joint name="right_wrist_yaw_joint" axis="0 0 1" range="-1.61443 1.61443" actuatorfrcrange="-5 5"/>
                          <inertial mass="0.254576" pos="0.0708244 -0.000191745 0.00161742" fullinertia="0.000150445 0.000643114 0.000560114 -3.76029e-05 -2.95447e-06 -3.77545e-06"/>
                          <geom class="motor" type="ellipsoid" pos="0.095 0 0" size="0.065 0.018 0.035"/>
                        </body>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="left_knee_link" body2="left_ankle_roll_link"/>
    <exclude body1="right_knee_link" body2="right_ankle_roll_link"/>
  </contact>

  <keyframe>
    <key name="stand" qpos="0 0 0.79 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.2 0.2 0 1.28 0 0 0 0.2 -0.2 0 1.28 0 0 0"/>
  </keyframe>
</mujoco>
