<?xml version="1.0"?>
<configuration>
  <runtime>
    <gcServer enabled="false"/>
    <gcConcurrent enabled="true"/>
    <GCPauseGoal enabled="2ms"/>
    <GCLatencyMode enabled="SustainedLowLatency"/>
    <GCHeapHardLimit enabled="1GB"/>
    <GCConserveMemory enabled="3"/>
    <GCRetainVM enabled="true"/>
  </runtime>
</configuration>
