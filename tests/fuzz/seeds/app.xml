<?xml version="1.0" encoding="utf-8"?>
<configuration>
  <!-- not ours -->
  <appSettings><add key="a" value="&amp;"/></appSettings>
  <runtime>
    <gcServer enabled="true"/>
    <GCGen0Size>4MB</GCGen0Size>
  </runtime>
</configuration>
