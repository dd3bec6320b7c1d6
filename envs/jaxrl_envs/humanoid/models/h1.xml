<!--
  Unitree H1. Masses, inertias, joint frames and limits are those that Unitree Robotics publishes
  in MuJoCo Menagerie (unitree_h1, commit 23ab467); see h1.LICENSE.
  The shapes are our own. Only those of class "solid" collide, and they are not drawn.
-->
<mujoco model="h1">
  <compiler angle="radian"/>

  <default>
    <joint damping="1" armature="0.1"/>
    <geom contype="0" conaffinity="0" group="1"/>
    <default class="shell">
      <geom rgba="0.2 0.21 0.24 1"/>
    </default>
    <default class="motor">
      <geom rgba="0.55 0.57 0.6 1"/>
    </default>
    <default class="trim">
      <geom rgba="0.2 0.7 1 1"/>
    </default>
    <default class="solid">
      <geom contype="1" conaffinity="1" group="3"/>
    </default>
  </default>

  <worldbody>
    <body name="pelvis" pos="0 0 1.044">
      <freejoint/>
      <inertial mass="5.39" pos="-0.0002 4e-05 -0.04522" fullinertia="0.044582 0.0082464 0.049021 8.70509e-05 -1.98956e-05 4.00401e-06"/>
      <geom class="shell" type="capsule" fromto="0 -0.07 -0.07 0 0.07 -0.07" size="0.06"/>
      <geom class="motor" type="cylinder" fromto="0 0 -0.04 0 0 0.04" size="0.055"/>
      <body name="left_hip_yaw" pos="0 0.0875 -0.1742">
        <joint name="left_hip_yaw" axis="0 0 1" range="-0.43 0.43" actuatorfrcrange="-200 200"/>
        <inertial mass="2.244" pos="-0.04923 0.0001 0.0072" fullinertia="0.0025731 0.0030444 0.0022883 9.15977e-06 -0.000519481 1.94921e-06"/>
        <geom class="motor" type="cylinder" fromto="-0.1 0 0 -0.03 0 0" size="0.06"/>
        <geom class="shell" type="cylinder" fromto="-0.04 0 0.04 -0.04 0 0.11" size="0.035"/>
        <body name="left_hip_roll" pos="0.039468 0 0">
          <joint name="left_hip_roll" axis="1 0 0" range="-0.43 0.43" actuatorfrcrange="-200 200"/>
          <inertial mass="2.232" pos="-0.0058 -0.00319 -9e-05" fullinertia="0.0020603 0.0022482 0.0024323 3.21154e-05 2.87781e-06 -7.81289e-06"/>
          <geom class="motor" type="cylinder" fromto="0 -0.05 0 0 0.07 0" size="0.055"/>
          <body name="left_hip_pitch" pos="0 0.11536 0">
            <joint name="left_hip_pitch" axis="0 1 0" range="-1.57 1.57" actuatorfrcrange="-200 200"/>
            <inertial mass="4.152" pos="0.00746 -0.02346 -0.08193" fullinertia="0.082618 0.081579 0.0060081 -0.00066652 0.0040725 0.0072024"/>
            <geom class="shell" type="cylinder" fromto="0 -0.04 0 0 0.035 0" size="0.068"/>
            <geom class="trim" type="cylinder" fromto="0 0.035 0 0 0.04 0" size="0.04"/>
            <geom class="shell" type="ellipsoid" pos="0.005 0 -0.17" size="0.058 0.04 0.23"/>
            <geom class="shell" type="capsule" fromto="0 0 -0.1 0 0 -0.38" size="0.032"/>
            <geom class="solid" type="capsule" fromto="0 0 -0.05 0.01 0 -0.38" size="0.04"/>
            <body name="left_knee" pos="0 0 -0.4">
              <joint name="left_knee" axis="0 1 0" range="-0.26 2.05" actuatorfrcrange="-300 300"/>
              <inertial mass="1.721" pos="-0.00136 -0.00512 -0.1384" fullinertia="0.012205 0.012509 0.0020629 -6.84289e-05 0.0010862 0.00022549"/>
              <geom class="motor" type="cylinder" fromto="0 -0.035 0 0 0.035 0" size="0.042"/>
              <geom class="shell" type="ellipsoid" pos="0 0 -0.12" size="0.045 0.036 0.11"/>
              <geom class="shell" type="capsule" fromto="0 0 -0.1 0 0 -0.39" size="0.02"/>
              <geom class="solid" type="capsule" fromto="0 0 -0.04 0 0 -0.35" size="0.028"/>
              <body name="left_ankle" pos="0 0 -0.4">
                <joint name="left_ankle" axis="0 1 0" range="-0.87 0.52" actuatorfrcrange="-40 40"/>
                <inertial mass="0.446" pos="0.06722 0.00015 -0.04497" fullinertia="0.00025669 0.0022082 0.0021474 4.19641e-06 0.00028656 -2.86958e-06"/>
                <geom class="motor" type="cylinder" fromto="0 -0.025 0 0 0.025 0" size="0.025"/>
                <geom class="shell" type="ellipsoid" pos="0.04 0 -0.045" size="0.085 0.028 0.025"/>
                <geom class="motor" type="box" pos="0.0525 0 -0.06" size="0.0925 0.035 0.01"/>
                <geom class="solid" type="box" pos="0.0525 0 -0.06" size="0.0925 0.035 0.01"/>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="right_hip_yaw" pos="0 -0.0875 -0.1742">
        <joint name="right_hip_yaw" axis="0 0 1" range="-0.43 0.43" actuatorfrcrange="-200 200"/>
        <inertial mass="2.244" pos="-0.04923 -0.0001 0.0072" fullinertia="0.0025731 0.0030444 0.0022883 -9.15977e-06 -0.000519481 -1.94921e-06"/>
        <geom class="motor" type="cylinder" fromto="-0.1 0 0 -0.03 0 0" size="0.06"/>
        <geom class="shell" type="cylinder" fromto="-0.04 0 0.04 -0.04 0 0.11" size="0.035"/>
        <body name="right_hip_roll" pos="0.039468 0 0">
          <joint name="right_hip_roll" axis="1 0 0" range="-0.43 0.43" actuatorfrcrange="-200 200"/>
          <inertial mass="2.232" pos="-0.0058 0.00319 -9e-05" fullinertia="0.0020603 0.0022482 0.0024323 -3.21154e-05 2.87781e-06 7.81289e-06"/>
          <geom class="motor" type="cylinder" fromto="0 0.05 0 0 -0.07 0" size="0.055"/>
          <body name="right_hip_pitch" pos="0 -0.11536 0">
            <joint name="right_hip_pitch" axis="0 1 0" range="-1.57 1.57" actuatorfrcrange="-200 200"/>
            <inertial mass="4.152" pos="0.00746 0.02346 -0.08193" fullinertia="0.082618 0.081579 0.0060081 0.00066652 0.0040725 -0.0072024"/>
            <geom class="shell" type="cylinder" fromto="0 0.04 0 0 -0.035 0" size="0.068"/>
            <geom class="trim" type="cylinder" fromto="0 -0.035 0 0 -0.04 0" size="0.04"/>
            <geom class="shell" type="ellipsoid" pos="0.005 0 -0.17" size="0.058 0.04 0.23"/>
            <geom class="shell" type="capsule" fromto="0 0 -0.1 0 0 -0.38" size="0.032"/>
            <geom class="solid" type="capsule" fromto="0 0 -0.05 0.01 0 -0.38" size="0.04"/>
            <body name="right_knee" pos="0 0 -0.4">
              <joint name="right_knee" axis="0 1 0" range="-0.26 2.05" actuatorfrcrange="-300 300"/>
              <inertial mass="1.721" pos="-0.00136 0.00512 -0.1384" fullinertia="0.012205 0.012509 0.0020629 6.84289e-05 0.0010862 -0.00022549"/>
              <geom class="motor" type="cylinder" fromto="0 0.035 0 0 -0.035 0" size="0.042"/>
              <geom class="shell" type="ellipsoid" pos="0 0 -0.12" size="0.045 0.036 0.11"/>
              <geom class="shell" type="capsule" fromto="0 0 -0.1 0 0 -0.39" size="0.02"/>
              <geom class="solid" type="capsule" fromto="0 0 -0.04 0 0 -0.35" size="0.028"/>
              <body name="right_ankle" pos="0 0 -0.4">
                <joint name="right_ankle" axis="0 1 0" range="-0.87 0.52" actuatorfrcrange="-40 40"/>
                <inertial mass="0.446" pos="0.06722 -0.00015 -0.04497" fullinertia="0.00025669 0.0022082 0.0021474 -4.19641e-06 0.00028656 2.86958e-06"/>
                <geom class="motor" type="cylinder" fromto="0 0.025 0 0 -0.025 0" size="0.025"/>
                <geom class="shell" type="ellipsoid" pos="0.04 0 -0.045" size="0.085 0.028 0.025"/>
                <geom class="motor" type="box" pos="0.0525 0 -0.06" size="0.0925 0.035 0.01"/>
                <geom class="solid" type="box" pos="0.0525 0 -0.06" size="0.0925 0.035 0.01"/>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="torso">
        <joint name="torso" axis="0 0 1" range="-2.35 2.35" actuatorfrcrange="-200 200"/>
        <inertial mass="17.789" pos="0.000489 0.002797 0.20484" fullinertia="0.4873 0.40963 0.12785 -0.00053763 0.0020276 -0.000745806"/>
        <geom class="shell" type="box" pos="0 0 0.2" size="0.065 0.09 0.16"/>
        <geom class="shell" type="ellipsoid" pos="0.005 0 0.35" size="0.1 0.15 0.15"/>
        <geom class="shell" type="capsule" fromto="0 -0.13 0.43 0 0.13 0.43" size="0.055"/>
        <geom class="trim" type="box" pos="0.1 0 0.36" size="0.005 0.04 0.008"/>
        <geom class="motor" type="cylinder" fromto="0.02 0 0.46 0.03 0 0.58" size="0.028"/>
        <geom class="shell" type="ellipsoid" pos="0.04 0 0.66" size="0.08 0.07 0.1"/>
        <geom class="trim" type="ellipsoid" pos="0.075 0 0.675" size="0.055 0.058 0.03"/>
        <body name="left_shoulder_pitch" pos="0.0055 0.15535 0.42999" quat="0.976296 0.216438 0 0">
          <joint name="left_shoulder_pitch" axis="0 1 0" range="-2.87 2.87" actuatorfrcrange="-40 40"/>
          <inertial mass="1.033" pos="0.005045 0.053657 -0.015715" fullinertia="0.0012985 0.00087279 0.00097338 -1.7333e-05 8.68301e-06 3.96558e-05"/>
          <body name="left_shoulder_roll" pos="-0.0055 0.0565 -0.0165" quat="0.976296 -0.216438 0 0">
            <joint name="left_shoulder_roll" axis="1 0 0" range="-0.34 3.11" actuatorfrcrange="-40 40"/>
            <inertial mass="0.793" pos="0.000679 0.00115 -0.094076" fullinertia="0.0015742 0.0016973 0.0010183 2.29748e-06 -7.2265e-05 -6.36907e-05"/>
            <geom class="motor" type="cylinder" fromto="-0.045 0 0 0.045 0 0" size="0.048"/>
            <geom class="shell" type="capsule" fromto="0 0 0 0 0 -0.13" size="0.036"/>
            <body name="left_shoulder_yaw" pos="0 0 -0.1343">
              <joint name="left_shoulder_yaw" axis="0 0 1" range="-1.3 4.45" actuatorfrcrange="-18 18"/>
              <inertial mass="0.839" pos="0.01365 0.002767 -0.16266" fullinertia="0.003664 0.0040789 0.00066383 -1.06714e-05 0.00034733 7.02136e-05"/>
              <geom class="shell" type="capsule" fromto="0 0 0 0.01 0 -0.19" size="0.032"/>
              <body name="left_elbow" pos="0.0185 0 -0.198">
                <joint name="left_elbow" axis="0 1 0" range="-1.25 2.61" actuatorfrcrange="-18 18"/>
                <inertial mass="0.669" pos="0.15908 -0.000144 -0.015776" fullinertia="0.00042388 0.0060062 0.0060023 -3.60818e-05 0.00029293 4.66379e-06"/>
                <geom class="motor" type="cylinder" fromto="0 -0.033 0 0 0.033 0" size="0.038"/>
                <geom class="shell" type="capsule" fromto="0 0 0 0.26 0 -0.015" size="0.024"/>
                <geom class="motor" type="sphere" pos="0.28 0 -0.015" size="0.034"/>
              </body>
            </body>
          </body>
        </body>
        <body name="right_shoulder_pitch" pos="0.0055 -0.15535 0.42999" quat="0.976296 -0.216438 0 0">
          <joint name="right_shoulder_pitch" axis="0 1 0" range="-2.87 2.87" actuatorfrcrange="-40 40"/>
          <inertial mass="1.033" pos="0.005045 -0.053657 -0.015715" fullinertia="0.0012985 0.00087279 0.00097338 1.7333e-05 8.68301e-06 -3.96558e-05"/>
          <body name="right_shoulder_roll" pos="-0.0055 -0.0565 -0.0165" quat="0.976296 0.216438 0 0">
            <joint name="right_shoulder_roll" axis="1 0 0" range="-3.11 0.34" actuatorfrcrange="-40 40"/>
            <inertial mass="0.793" pos="0.000679 -0.00115 -0.094076" fullinertia="0.0015742 0.0016973 0.0010183 -2.29748e-06 -7.2265e-05 6.36907e-05"/>
            <geom class="motor" type="cylinder" fromto="-0.045 0 0 0.045 0 0" size="0.048"/>
            <geom class="shell" type="capsule" fromto="0 0 0 0 0 -0.13" size="0.036"/>
            <body name="right_shoulder_yaw" pos="0 0 -0.1343">
              <joint name="right_shoulder_yaw" axis="0 0 1" range="-4.45 1.3" actuatorfrcrange="-18 18"/>
              <inertial mass="0.839" pos="0.01365 -0.002767 -0.16266" fullinertia="0.003664 0.0040789 0.00066383 1.06714e-05 0.00034733 -7.02136e-05"/>
              <geom class="shell" type="capsule" fromto="0 0 0 0.01 0 -0.19" size="0.032"/>
              <body name="right_elbow" pos="0.0185 0 -0.198">
                <joint name="right_elbow" axis="0 1 0" range="-1.25 2.61" actuatorfrcrange="-18 18"/>
                <inertial mass="0.669" pos="0.15908 0.000144 -0.015776" fullinertia="0.00042388 0.0060062 0.0060023 3.60818e-05 0.00029293 -4.66379e-06"/>
                <geom class="motor" type="cylinder" fromto="0 0.033 0 0 -0.033 0" size="0.038"/>
                <geom class="shell" type="capsule" fromto="0 0 0 0.26 0 -0.015" size="0.024"/>
                <geom class="motor" type="sphere" pos="0.28 0 -0.015" size="0.034"/>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
