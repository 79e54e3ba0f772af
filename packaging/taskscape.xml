<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-taskscape">
    <comment>Taskscape project</comment>
    <sub-class-of type="application/json"/>
    <icon name="taskscape"/>
    <glob pattern="*.taskscape"/>
  </mime-type>
</mime-info>
