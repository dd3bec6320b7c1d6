<!--
  JVRC-1. Masses, inertias, joint frames and limits are those that CNRS-UM LIRMM and CNRS-AIST JRL
  publish in jvrc_mj_description (commit bfb2bf2); see jvrc.LICENSE. Each hand is one rigid body.
  The shapes are our own. Only those of class "solid" collide, and they are not drawn.
-->
<mujoco model="jvrc">
  <compiler angle="radian"/>

  <default>
    <joint damping="0.2"/>
    <geom contype="0" conaffinity="0" group="1"/>
    <default class="shell">
      <geom rgba="0.92 0.92 0.9 1"/>
    </default>
    <default class="motor">
      <geom rgba="0.22 0.23 0.26 1"/>
    </default>
    <default class="trim">
      <geom rgba="0.9 0.42 0.12 1"/>
    </default>
    <default class="solid">
      <geom contype="1" conaffinity="1" group="3"/>
    </default>
  </default>

  <worldbody>
    <body name="pelvis" pos="0 0 0.854">
      <freejoint/>
      <inertial mass="10" pos="-0.01 0 0.034" fullinertia="0.0895833 0.0895833 0.1125 0 0 0"/>
      <geom class="trim" type="ellipsoid" pos="-0.01 0 0.05" size="0.1 0.135 0.1"/>
      <body name="right_hip_pitch" pos="0 -0.096 0">
        <joint name="right_hip_pitch" axis="0 1 0" range="-2.0944 0.785398" armature="0.1925"/>
        <inertial mass="1" pos="0 0 0" fullinertia="0.00196 0.00196 0.00196 0 0 0"/>
        <body name="right_hip_roll">
          <joint name="right_hip_roll" axis="1 0 0" range="-0.785398 0.349066" armature="0.1813"/>
          <inertial mass="1" pos="0 0 0" fullinertia="0.00196 0.00196 0.00196 0 0 0"/>
          <geom class="motor" type="sphere" pos="0 0 0" size="0.065"/>
          <body name="right_hip_yaw">
            <joint name="right_hip_yaw" axis="0 0 1" range="-0.523599 0.785398" armature="0.1237"/>
            <inertial mass="3" pos="0.01 0 -0.22" fullinertia="0.031925 0.034525 0.00865 0 0 0"/>
            <geom class="shell" type="ellipsoid" pos="0.005 0 -0.2" size="0.075 0.06 0.2"/>
            <geom class="shell" type="capsule" fromto="0 0 -0.08 -0.015 0 -0.34" size="0.048"/>
            <geom class="solid" type="capsule" fromto="0.005 0 -0.1 -0.01 0 -0.35" size="0.053"/>
            <body name="right_knee" pos="-0.02 0 -0.389">
              <joint name="right_knee" axis="0 1 0" range="0 2.61799" armature="0.1305"/>
              <inertial mass="3" pos="0.04 0 -0.16" fullinertia="0.031925 0.034525 0.00865 0 0 0"/>
              <geom class="motor" type="cylinder" fromto="0 0.052 0 0 -0.052 0" size="0.048"/>
              <geom class="trim" type="ellipsoid" pos="0.03 0 -0.15" size="0.065 0.055 0.16"/>
              <geom class="shell" type="capsule" fromto="0.035 0 -0.12 0.04 0 -0.32" size="0.04"/>
              <geom class="solid" type="capsule" fromto="0.03 0 -0.06 0.04 0 -0.3" size="0.05"/>
              <body name="right_ankle_roll" pos="0.04 0 -0.357">
                <joint name="right_ankle_roll" axis="1 0 0" range="-0.610865 0.785398" armature="0.0653"/>
                <inertial mass="1" pos="0 0 0" fullinertia="0.00064 0.00064 0.00064 0 0 0"/>
                <body name="right_ankle_pitch">
                  <joint name="right_ankle_pitch" axis="0 1 0" range="-1.48353 0.959931" armature="0.1337"/>
                  <inertial mass="1.5" pos="0.03 0 -0.07" fullinertia="0.00141667 0.00561667 0.00621667 0 0 0"/>
                  <geom class="motor" type="cylinder" fromto="0 0.042 0 0 -0.042 0" size="0.038"/>
                  <geom class="motor" type="cylinder" fromto="0 0 0 0 0 -0.08" size="0.032"/>
                  <geom class="shell" type="ellipsoid" pos="0.029 0 -0.08" size="0.098 0.048 0.028"/>
                  <geom class="motor" type="box" pos="0.029 0 -0.09778" size="0.1 0.05 0.01"/>
                  <geom class="solid" type="box" pos="0.029 0 -0.09778" size="0.1 0.05 0.01"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="left_hip_pitch" pos="0 0.096 0">
        <joint name="left_hip_pitch" axis="0 1 0" range="-2.0944 0.785398" armature="0.1925"/>
        <inertial mass="1" pos="0 0 0" fullinertia="0.00196 0.00196 0.00196 0 0 0"/>
        <body name="left_hip_roll">
          <joint name="left_hip_roll" axis="1 0 0" range="-0.349066 0.785398" armature="0.1813"/>
          <inertial mass="1" pos="0 0 0" fullinertia="0.00196 0.00196 0.00196 0 0 0"/>
          <geom class="motor" type="sphere" pos="0 0 0" size="0.065"/>
          <body name="left_hip_yaw">
            <joint name="left_hip_yaw" axis="0 0 1" range="-0.785398 0.523599" armature="0.1237"/>
            <inertial mass="3" pos="0.01 0 -0.22" fullinertia="0.031925 0.034525 0.00865 0 0 0"/>
            <geom class="shell" type="ellipsoid" pos="0.005 0 -0.2" size="0.075 0.06 0.2"/>
            <geom class="shell" type="capsule" fromto="0 0 -0.08 -0.015 0 -0.34" size="0.048"/>
            <geom class="solid" type="capsule" fromto="0.005 0 -0.1 -0.01 0 -0.35" size="0.053"/>
            <body name="left_knee" pos="-0.02 0 -0.389">
              <joint name="left_knee" axis="0 1 0" range="0 2.61799" armature="0.1305"/>
              <inertial mass="3" pos="0.04 0 -0.16" fullinertia="0.031925 0.034525 0.00865 0 0 0"/>
              <geom class="motor" type="cylinder" fromto="0 -0.052 0 0 0.052 0" size="0.048"/>
              <geom class="trim" type="ellipsoid" pos="0.03 0 -0.15" size="0.065 0.055 0.16"/>
              <geom class="shell" type="capsule" fromto="0.035 0 -0.12 0.04 0 -0.32" size="0.04"/>
              <geom class="solid" type="capsule" fromto="0.03 0 -0.06 0.04 0 -0.3" size="0.05"/>
              <body name="left_ankle_roll" pos="0.04 0 -0.357">
                <joint name="left_ankle_roll" axis="1 0 0" range="-0.785398 0.610865" armature="0.0653"/>
                <inertial mass="1" pos="0 0 0" fullinertia="0.00064 0.00064 0.00064 0 0 0"/>
                <body name="left_ankle_pitch">
                  <joint name="left_ankle_pitch" axis="0 1 0" range="-1.48353 0.959931" armature="0.1337"/>
                  <inertial mass="1.5" pos="0.03 0 -0.07" fullinertia="0.00141667 0.00561667 0.00621667 0 0 0"/>
                  <geom class="motor" type="cylinder" fromto="0 -0.042 0 0 0.042 0" size="0.038"/>
                  <geom class="motor" type="cylinder" fromto="0 0 0 0 0 -0.08" size="0.032"/>
                  <geom class="shell" type="ellipsoid" pos="0.029 0 -0.08" size="0.098 0.048 0.028"/>
                  <geom class="motor" type="box" pos="0.029 0 -0.09778" size="0.1 0.05 0.01"/>
                  <geom class="solid" type="box" pos="0.029 0 -0.09778" size="0.1 0.05 0.01"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="waist_yaw" pos="0 0 0.192">
        <joint name="waist_yaw" axis="0 0 1" range="-0.785398 0.785398" armature="0.1221"/>
        <inertial mass="1" pos="0 0 -0.07" fullinertia="0.00173333 0.00173333 0.0032 0 0 0"/>
        <body name="waist_pitch">
          <joint name="waist_pitch" axis="0 1 0" range="-0.523599 1.0472" armature="0.1813"/>
          <inertial mass="1" pos="0 0 0" fullinertia="0.00245 0.002425 0.002425 0 0 0"/>
          <body name="waist_roll">
            <joint name="waist_roll" axis="1 0 0" range="-0.872665 0.872665" armature="0.1054"/>
            <inertial mass="10" pos="0.02 0 0.24" fullinertia="0.157083 0.101083 0.136667 0 0 0"/>
            <geom class="motor" type="cylinder" fromto="0 0 -0.07 0 0 0.1" size="0.07"/>
            <geom class="shell" type="ellipsoid" pos="0.015 0 0.24" size="0.12 0.17 0.19"/>
            <geom class="trim" type="ellipsoid" pos="0.06 0 0.28" size="0.09 0.125 0.09"/>
            <geom class="motor" type="capsule" fromto="0 -0.18 0.33 0 0.18 0.33" size="0.055"/>
            <body name="neck_yaw" pos="-0.003 0 0.453">
              <joint name="neck_yaw" axis="0 0 1" range="-1.22173 1.22173" armature="0.0567"/>
              <inertial mass="0.5" pos="0 0 -0.05" fullinertia="0.000729167 0.000729167 0.000625 0 0 0"/>
              <body name="neck_roll">
                <joint name="neck_roll" axis="1 0 0" range="-0.872665 0.872665" armature="0.0596"/>
                <inertial mass="0.5" pos="0 0 0" fullinertia="0.0005 0.0005 0.0005 0 0 0"/>
                <body name="neck_pitch">
                  <joint name="neck_pitch" axis="0 1 0" range="-0.872665 1.0472" armature="0.0596"/>
                  <inertial mass="2" pos="0.01 0 0.11" fullinertia="0.00968 0.00968 0.00968 0 0 0"/>
                  <geom class="motor" type="cylinder" fromto="0 0 -0.05 0 0 0.04" size="0.032"/>
                  <geom class="shell" type="ellipsoid" pos="0.01 0 0.11" size="0.095 0.085 0.1"/>
                  <geom class="motor" type="ellipsoid" pos="0.05 0 0.12" size="0.065 0.07 0.035"/>
                </body>
              </body>
            </body>
            <body name="right_shoulder_pitch" pos="0 -0.24 0.33">
              <joint name="right_shoulder_pitch" axis="0 1 0" range="-3.14159 1.0472" armature="0.121"/>
              <inertial mass="1" pos="0 0 0" fullinertia="0.00196 0.00196 0.00196 0 0 0"/>
              <body name="right_shoulder_roll">
                <joint name="right_shoulder_roll" axis="1 0 0" range="-1.74533 0.174533" armature="0.121"/>
                <inertial mass="1" pos="0 0 0" fullinertia="0.00196 0.00196 0.00196 0 0 0"/>
                <geom class="trim" type="sphere" pos="0 0 0" size="0.072"/>
                <body name="right_shoulder_yaw">
                  <joint name="right_shoulder_yaw" axis="0 0 1" range="-1.5708 1.5708" armature="0.1231"/>
                  <inertial mass="2" pos="-0.01 0 -0.19" fullinertia="0.01365 0.0146 0.00635 0 0 0"/>
                  <geom class="shell" type="capsule" fromto="0 0 -0.08 0 0 -0.26" size="0.043"/>
                  <body name="right_elbow_pitch" pos="0.004 0 -0.305">
                    <joint name="right_elbow_pitch" axis="0 1 0" range="-2.53073 0" armature="0.1054"/>
                    <inertial mass="1" pos="-0.02 0 -0.1" fullinertia="0.010675 0.010675 0.0027 0 0 0"/>
                    <geom class="motor" type="cylinder" fromto="0 0.04 0 0 -0.04 0" size="0.04"/>
                    <geom class="shell" type="capsule" fromto="0 0 -0.06 0 0 -0.2" size="0.038"/>
                    <body name="right_elbow_yaw" pos="-0.004 0 -0.239">
                      <joint name="right_elbow_yaw" axis="0 0 1" range="-1.91986 1.91986" armature="0.124"/>
                      <inertial mass="1" pos="0 0 0" fullinertia="0.00064 0.00064 0.00064 0 0 0"/>
                      <body name="right_wrist_roll">
                        <joint name="right_wrist_roll" axis="1 0 0" range="-1.91986 1.91986" armature="0.0876"/>
                        <inertial mass="0.5" pos="0 0 0" fullinertia="0.00032 0.00032 0.00032 0 0 0"/>
                        <body name="right_wrist_yaw">
                          <joint name="right_wrist_yaw" axis="0 0 1" range="-2.61799 2.61799" armature="0.124"/>
                          <inertial mass="1.7" pos="0 0.00317647 -0.103412" fullinertia="0.00344816 0.00357491 0.00179575 0 0 -0.000209824"/>
                          <geom class="motor" type="sphere" pos="0 0 0" size="0.028"/>
                          <geom class="motor" type="ellipsoid" pos="0 0 -0.075" size="0.042 0.025 0.07"/>
                        </body>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
            <body name="left_shoulder_pitch" pos="0 0.24 0.33">
              <joint name="left_shoulder_pitch" axis="0 1 0" range="-3.14159 1.0472" armature="0.121"/>
              <inertial mass="1" pos="0 0 0" fullinertia="0.00196 0.00196 0.00196 0 0 0"/>
              <body name="left_shoulder_roll">
                <joint name="left_shoulder_roll" axis="1 0 0" range="-0.174533 1.74533" armature="0.121"/>
                <inertial mass="1" pos="0 0 0" fullinertia="0.00196 0.00196 0.00196 0 0 0"/>
                <geom class="trim" type="sphere" pos="0 0 0" size="0.072"/>
                <body name="left_shoulder_yaw">
                  <joint name="left_shoulder_yaw" axis="0 0 1" range="-1.5708 1.5708" armature="0.1231"/>
                  <inertial mass="2" pos="-0.01 0 -0.19" fullinertia="0.01365 0.0146 0.00635 0 0 0"/>
                  <geom class="shell" type="capsule" fromto="0 0 -0.08 0 0 -0.26" size="0.043"/>
                  <body name="left_elbow_pitch" pos="0.004 0 -0.305">
                    <joint name="left_elbow_pitch" axis="0 1 0" range="-2.53073 0" armature="0.1054"/>
                    <inertial mass="1" pos="-0.02 0 -0.1" fullinertia="0.010675 0.010675 0.0027 0 0 0"/>
                    <geom class="motor" type="cylinder" fromto="0 -0.04 0 0 0.04 0" size="0.04"/>
                    <geom class="shell" type="capsule" fromto="0 0 -0.06 0 0 -0.2" size="0.038"/>
                    <body name="left_elbow_yaw" pos="-0.004 0 -0.239">
                      <joint name="left_elbow_yaw" axis="0 0 1" range="-1.91986 1.91986" armature="0.124"/>
                      <inertial mass="1" pos="0 0 0" fullinertia="0.00064 0.00064 0.00064 0 0 0"/>
                      <body name="left_wrist_roll">
                        <joint name="left_wrist_roll" axis="1 0 0" range="-1.91986 1.91986" armature="0.0876"/>
                        <inertial mass="0.5" pos="0 0 0" fullinertia="0.00032 0.00032 0.00032 0 0 0"/>
                        <body name="left_wrist_yaw">
                          <joint name="left_wrist_yaw" axis="0 0 1" range="-2.61799 2.61799" armature="0.124"/>
                          <inertial mass="1.7" pos="0 -0.00317647 -0.103412" fullinertia="0.00344816 0.00357491 0.00179575 0 0 0.000209824"/>
                          <geom class="motor" type="sphere" pos="0 0 0" size="0.028"/>
                          <geom class="motor" type="ellipsoid" pos="0 0 -0.075" size="0.042 0.025 0.07"/>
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
</mujoco>
