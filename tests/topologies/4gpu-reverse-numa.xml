<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x0000ffff" complete_cpuset="0x0000ffff" nodeset="0x0000000f" complete_nodeset="0x0000000f" allowed_cpuset="0x0000ffff" allowed_nodeset="0x0000000f">
    <object type="Package" os_index="0" cpuset="0x0000ffff" complete_cpuset="0x0000ffff" nodeset="0x0000000f" complete_nodeset="0x0000000f">
      <object type="Group" cpuset="0x00000303" complete_cpuset="0x00000303" nodeset="0x00000001" complete_nodeset="0x00000001" kind="1001" subkind="0">
        <object type="NUMANode" os_index="0" cpuset="0x00000303" complete_cpuset="0x00000303" nodeset="0x00000001" complete_nodeset="0x00000001" local_memory="34359738368"/>
        <object type="Core" os_index="0" cpuset="0x00000101" complete_cpuset="0x00000101" nodeset="0x00000001" complete_nodeset="0x00000001">
          <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001"/>
          <object type="PU" os_index="8" cpuset="0x00000100" complete_cpuset="0x00000100" nodeset="0x00000001" complete_nodeset="0x00000001"/>
        </object>
        <object type="Core" os_index="1" cpuset="0x00000202" complete_cpuset="0x00000202" nodeset="0x00000001" complete_nodeset="0x00000001">
          <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001"/>
          <object type="PU" os_index="9" cpuset="0x00000200" complete_cpuset="0x00000200" nodeset="0x00000001" complete_nodeset="0x00000001"/>
        </object>
        <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[02-02]">
          <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0300 [1a03:2000] [0000:0000] 00"/>
        </object>
        <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[40-40]">
          <object type="PCIDev" pci_busid="0000:40:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00">
            <object type="OSDev" name="nvml3" osdev_type="1">
              <info name="GPUModel" value="NVIDIA A100"/>
            </object>
          </object>
          <object type="PCIDev" pci_busid="0000:40:01.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
            <object type="OSDev" name="mlx5_3" osdev_type="3">
              <info name="Port1State" value="4"/>
            </object>
          </object>
        </object>
      </object>
      <object type="Group" cpuset="0x00000c0c" complete_cpuset="0x00000c0c" nodeset="0x00000002" complete_nodeset="0x00000002" kind="1001" subkind="0">
        <object type="NUMANode" os_index="1" cpuset="0x00000c0c" complete_cpuset="0x00000c0c" nodeset="0x00000002" complete_nodeset="0x00000002" local_memory="34359738368"/>
        <object type="Core" os_index="2" cpuset="0x00000404" complete_cpuset="0x00000404" nodeset="0x00000002" complete_nodeset="0x00000002">
          <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000002" complete_nodeset="0x00000002"/>
          <object type="PU" os_index="10" cpuset="0x00000400" complete_cpuset="0x00000400" nodeset="0x00000002" complete_nodeset="0x00000002"/>
        </object>
        <object type="Core" os_index="3" cpuset="0x00000808" complete_cpuset="0x00000808" nodeset="0x00000002" complete_nodeset="0x00000002">
          <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000002" complete_nodeset="0x00000002"/>
          <object type="PU" os_index="11" cpuset="0x00000800" complete_cpuset="0x00000800" nodeset="0x00000002" complete_nodeset="0x00000002"/>
        </object>
        <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[30-30]">
          <object type="PCIDev" pci_busid="0000:30:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00">
            <object type="OSDev" name="nvml2" osdev_type="1">
              <info name="GPUModel" value="NVIDIA A100"/>
            </object>
          </object>
          <object type="PCIDev" pci_busid="0000:30:01.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
            <object type="OSDev" name="mlx5_2" osdev_type="3">
              <info name="Port1State" value="4"/>
            </object>
          </object>
        </object>
      </object>
      <object type="Group" cpuset="0x00003030" complete_cpuset="0x00003030" nodeset="0x00000004" complete_nodeset="0x00000004" kind="1001" subkind="0">
        <object type="NUMANode" os_index="2" cpuset="0x00003030" complete_cpuset="0x00003030" nodeset="0x00000004" complete_nodeset="0x00000004" local_memory="34359738368"/>
        <object type="Core" os_index="4" cpuset="0x00001010" complete_cpuset="0x00001010" nodeset="0x00000004" complete_nodeset="0x00000004">
          <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000004" complete_nodeset="0x00000004"/>
          <object type="PU" os_index="12" cpuset="0x00001000" complete_cpuset="0x00001000" nodeset="0x00000004" complete_nodeset="0x00000004"/>
        </object>
        <object type="Core" os_index="5" cpuset="0x00002020" complete_cpuset="0x00002020" nodeset="0x00000004" complete_nodeset="0x00000004">
          <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000004" complete_nodeset="0x00000004"/>
          <object type="PU" os_index="13" cpuset="0x00002000" complete_cpuset="0x00002000" nodeset="0x00000004" complete_nodeset="0x00000004"/>
        </object>
        <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[20-20]">
          <object type="PCIDev" pci_busid="0000:20:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00">
            <object type="OSDev" name="nvml1" osdev_type="1">
              <info name="GPUModel" value="NVIDIA A100"/>
            </object>
          </object>
          <object type="PCIDev" pci_busid="0000:20:01.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
            <object type="OSDev" name="mlx5_1" osdev_type="3">
              <info name="Port1State" value="4"/>
            </object>
          </object>
        </object>
      </object>
      <object type="Group" cpuset="0x0000c0c0" complete_cpuset="0x0000c0c0" nodeset="0x00000008" complete_nodeset="0x00000008" kind="1001" subkind="0">
        <object type="NUMANode" os_index="3" cpuset="0x0000c0c0" complete_cpuset="0x0000c0c0" nodeset="0x00000008" complete_nodeset="0x00000008" local_memory="34359738368"/>
        <object type="Core" os_index="6" cpuset="0x00004040" complete_cpuset="0x00004040" nodeset="0x00000008" complete_nodeset="0x00000008">
          <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000008" complete_nodeset="0x00000008"/>
          <object type="PU" os_index="14" cpuset="0x00004000" complete_cpuset="0x00004000" nodeset="0x00000008" complete_nodeset="0x00000008"/>
        </object>
        <object type="Core" os_index="7" cpuset="0x00008080" complete_cpuset="0x00008080" nodeset="0x00000008" complete_nodeset="0x00000008">
          <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000008" complete_nodeset="0x00000008"/>
          <object type="PU" os_index="15" cpuset="0x00008000" complete_cpuset="0x00008000" nodeset="0x00000008" complete_nodeset="0x00000008"/>
        </object>
        <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[10-10]">
          <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00">
            <object type="OSDev" name="nvml0" osdev_type="1">
              <info name="GPUModel" value="NVIDIA A100"/>
            </object>
          </object>
          <object type="PCIDev" pci_busid="0000:10:01.0" pci_type="0207 [15b3:101b] [0000:0000] 00">
            <object type="OSDev" name="mlx5_0" osdev_type="3">
              <info name="Port1State" value="4"/>
            </object>
          </object>
        </object>
      </object>
    </object>
  </object>
</topology>
